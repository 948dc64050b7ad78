/* GPUs, cards and adapters onto ranks, and the variables that say so. */
#include "tests/unit/trial.h"

/* A rank's environment, after the variables given. */
static char *variables(int rank, const char *given)
{
    struct strv env = {0};

    strv_split(&env, given, " ");
    placement_export_devices(trial.placement, rank, &env);
    char *text = strv_join(&env, " ");
    strv_release(&env);
    return text;
}

static void narrow_to(const char *given)
{
    struct strv env = {0};

    strv_split(&env, given, " ");
    devices_narrow(&trial.devices, &env);
    strv_release(&env);
}

static void cores_memory_gpu_and_adapter_go_together(void **state)
{
    use_node("gpus.xml");
    assert_int_equal(devices_count(&trial.devices, DEVICE_GPU), 4);
    place(4, 0, "gpus-per-task=1");
    assert_placed(GPUS, "cuda0 cuda1 cuda2 cuda3");
    assert_placed(ADAPTERS, "mlx5_0 mlx5_1 mlx5_2 mlx5_3");
    assert_placed(SHARES, "0-1 2-3 4-5 6-7");
    assert_made(variables(2, ""), "CUDA_VISIBLE_DEVICES=2 CUDA_DEVICE_ORDER=PCI_BUS_ID");
    place(2, 1, "gpu-bind=map_gpu:3,0");
    assert_placed(GPUS, "cuda3 cuda0");
    assert_placed(MEMS, "1 0");
    place(2, 0, "cpu-bind=map_cpu:7,0 gres=gpu:2");
    assert_placed(GPUS, "cuda2 cuda0");
}

static void ties_are_spread(void **state)
{
    use_node("gpus.xml");
    place(4, 0, "gres=gpu:2");
    assert_placed(GPUS, "cuda0 cuda0 cuda2 cuda2");
    place(4, 0, "");
    assert_placed(GPUS, "- - - -");
    assert_placed(ADAPTERS, "mlx5_0 mlx5_1 mlx5_2 mlx5_3");
    assert_made(variables(0, ""), "");
    trial.devices.items[0].load = 1;
    place(1, 0, "gres=gpu:1");
    assert_placed(GPUS, "cuda1");
}

static void bindings_divide_the_gpus(void **state)
{
    static const char *const cases[][2] = {
        {"gpu-bind=closest", "cuda0,cuda1 cuda2,cuda3"},
        {"gres=gpu:2 gpu-bind=none", "cuda0,cuda2 cuda0,cuda2"},
        {"gpu-bind=single:2", "cuda0 cuda0"},
        {"gpu-bind=per_task:1", "cuda0 cuda2"},
        {"gpu-bind=mask_gpu:0x9,2", "cuda0,cuda3 cuda1"},
        {"gpus-per-task=a100:2", "cuda0,cuda1 cuda2,cuda3"},
    };

    use_node("gpus.xml");
    for (size_t i = 0; i < LENGTH(cases); i++) {
        place(2, 0, cases[i][0]);
        assert_placed(GPUS, cases[i][1]);
    }
}

static void shortages_come_with_numbers(void **state)
{
    use_node("gpus.xml");
    assert_refused(3, 0, "gpus-per-task=2",
                   "needs 6 on the node (2 for each of 3 ranks), and may use 4");
    assert_refused(3, 0, "gpus-per-task=1 gres=gpu:2", "need 3 on the node, and --gres asks for 2");
    assert_refused(1, 0, "gres=gpu:v100:1", "may use 0; cuda0 is of type 'Model A100'");
    assert_refused(1, 0, "gpu-bind=map_gpu:4", "names GPU 4, and the job has 4");
    assert_refused(1, 0, "gres=mic", "not enough MIC cards: the job needs 1");
}

static void ranks_stay_within_what_the_caller_sees(void **state)
{
    use_node("gpus.xml");
    narrow_to("CUDA_VISIBLE_DEVICES=3,GPU-11,9,0");
    place(2, 0, "gres=gpu:2 gpu-visibility=all");
    assert_placed(GPUS, "cuda1 cuda3");
    assert_made(variables(0, ""), "CUDA_VISIBLE_DEVICES=GPU-11,3");
    assert_made(variables(1, ""), "CUDA_VISIBLE_DEVICES=3,GPU-11");
    use_node("gpus.xml");
    narrow_to("CUDA_VISIBLE_DEVICES=");
    assert_refused(1, 0, "gres=gpu", "may use 0");
}

static void use_three_gpus(enum device_runtime runtime)
{
    use_node("core:2 pu:1");
    for (int i = 0; i < 3; i++)
        devices_add_gpu(&trial.devices, (struct device){.runtime = runtime, .cpus = trial.usable});
}

static void other_runtimes_have_their_variables(void **state)
{
    use_three_gpus(DEVICE_ROCM);
    narrow_to("ROCR_VISIBLE_DEVICES=1,2 HIP_VISIBLE_DEVICES=1");
    place(1, 0, "gres=gpu");
    assert_made(variables(0, "HIP_VISIBLE_DEVICES=1"),
                "HIP_VISIBLE_DEVICES=0 ROCR_VISIBLE_DEVICES=2");
    use_three_gpus(DEVICE_ROCM);
    narrow_to("CUDA_VISIBLE_DEVICES=2");
    place(1, 0, "gres=gpu");
    assert_placed(GPUS, "rsmi2");
    use_three_gpus(DEVICE_LEVEL_ZERO);
    narrow_to("ZE_AFFINITY_MASK=1.0,1.1");
    place(2, 0, "gpus-per-task=1");
    assert_made(variables(1, ""), "ZE_AFFINITY_MASK=1.1");
}

static void ranks_on_one_card_get_disjoint_parts(void **state)
{
    use_node("cards.xml");
    place(2, 0, "");
    assert_made(variables(0, ""), "OFFLOAD_DEVICES=-1");
    place(2, 0, "gres=mic:2");
    assert_made(variables(1, ""), "OFFLOAD_DEVICES=1");
    place(4, 0, "gres=mic:2");
    assert_placed(CARDS, "mic0 mic0 mic1 mic1");
    assert_placed(MEMS, "0 0 1 1");
    assert_made(variables(2, ""),
                "OFFLOAD_DEVICES=1 MIC_ENV_PREFIX=MIC MIC_KMP_PLACE_THREADS=30c,4t,0o "
                "MIC_OMP_NUM_THREADS=120 MIC_KMP_AFFINITY=balanced");
    assert_made(variables(3, "MIC_ENV_PREFIX=X X_OMP_NUM_THREADS=8"),
                "MIC_ENV_PREFIX=X X_OMP_NUM_THREADS=8 OFFLOAD_DEVICES=1 "
                "X_KMP_PLACE_THREADS=30c,4t,30o X_KMP_AFFINITY=balanced");
}

static void a_withheld_card_is_not_given_out(void **state)
{
    use_node("cards.xml");
    trial.devices.items[0].withheld = true;
    place(2, 0, "gres=mic:1");
    assert_placed(CARDS, "mic1 mic1");
    assert_placed(SHARES, "4-5 6-7");
    assert_refused(2, 0, "gres=mic:2", "may use 1; mic0 is in other use");
}

#define NAMES(...) (&(struct strv){(char *[]){__VA_ARGS__}, LENGTH(((char *[]){__VA_ARGS__}))})

static void a_saved_plan_names_devices(void **state)
{
    const struct strv none = {0};
    const struct placement_rank ranks[] = {
        {.devices = NAMES("cuda3", "cuda2"), .adapters = NAMES("mlx5_0")},
        {.devices = &none, .adapters = &none},
        {.devices = NAMES("cuda1")},
    };

    use_node("gpus.xml");
    assert_true(place_these(ranks, 3, "gres=gpu:4"));
    assert_placed(GPUS, "cuda3,cuda2 - cuda1");
    assert_placed(ADAPTERS, "mlx5_0 - mlx5_1");
    assert_made(indexes_format(seat_of(0)->mems), "1");
    assert_made(variables(1, ""), "CUDA_VISIBLE_DEVICES= CUDA_DEVICE_ORDER=PCI_BUS_ID");
    assert_true(place_these(ranks, 3, "gpu-visibility=all"));
    assert_made(variables(0, ""), "CUDA_VISIBLE_DEVICES=3,2,1 CUDA_DEVICE_ORDER=PCI_BUS_ID");
    assert_true(place_these((struct placement_rank[]){ranks[2], {0}}, 2, ""));
    assert_made(variables(0, ""), "CUDA_VISIBLE_DEVICES=1 CUDA_DEVICE_ORDER=PCI_BUS_ID");
    assert_false(place_these(&(struct placement_rank){.devices = NAMES("mlx5_0")}, 1, ""));
    assert_contains(trial.error.text, "device 'mlx5_0', but the job may use 4 on the node: cuda0,");
    assert_false(
        place_these(&(struct placement_rank){.adapters = NAMES("mlx5_0", "mlx5_0")}, 1, ""));
    assert_contains(trial.error.text, "twice");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cores_memory_gpu_and_adapter_go_together),
        cmocka_unit_test(ties_are_spread),
        cmocka_unit_test(bindings_divide_the_gpus),
        cmocka_unit_test(shortages_come_with_numbers),
        cmocka_unit_test(ranks_stay_within_what_the_caller_sees),
        cmocka_unit_test(other_runtimes_have_their_variables),
        cmocka_unit_test(ranks_on_one_card_get_disjoint_parts),
        cmocka_unit_test(a_withheld_card_is_not_given_out),
        cmocka_unit_test(a_saved_plan_names_devices),
    };

    return cmocka_run_group_tests(tests, NULL, end_trial);
}
