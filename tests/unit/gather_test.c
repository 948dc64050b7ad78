/* Small trees whose links deliver in random order, though each keeps its own. */

#include "base/buffer.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/protocol.h"
#include "launcher/tree/gather.h"
#include "tests/unit/unit.h"

enum {
    NODES = 40
};

static struct agent {
    struct tree *tree;
    struct gather *gather;
    struct agent *parent;
    struct branch *branch;
    struct queue up;
    struct queue down;
    bool called;
    bool dead;
    int refusals; /* calls that are still to fail */
    int results;
    int64_t number;
    struct buffer result;
} agents[NODES];

static int at_launcher[MESSAGE_ANSWER + 1];

static void *open_link(void *context, struct branch *branch, const json_t *target)
{
    struct agent *child = &agents[wire_int(target, "node")];

    child->parent = context;
    child->branch = branch;
    child->called = true;
    return child;
}

static void send_down(void *context, void *link, struct frame *frame)
{
    queue_push(&((struct agent *)link)->down, frame_ref(frame));
}

static void send_up(void *context, struct frame *frame)
{
    struct agent *agent = context;

    if (agent->parent)
        queue_push(&agent->up, frame_ref(frame));
    else
        at_launcher[frame_type(frame)]++;
}

static void deliver(void *context, struct branch *from, struct frame *frame)
{
    gather_receive(((struct agent *)context)->gather, from, frame);
}

/* Members are an array of nodes here. */
static bool locate(void *context, json_t *members, hwloc_bitmap_t nodes)
{
    for (size_t i = 0; i < json_array_size(members); i++)
        if (!agents[wire_int_at(members, i)].dead)
            hwloc_bitmap_set(nodes, (unsigned)wire_int_at(members, i));
    return false;
}

static void set_up(struct agent *agent, json_t *setup)
{
    agent->tree =
        tree_create(setup, (struct tree_owner){agent, open_link, send_down, send_up, deliver});
    agent->gather = gather_create(agent->tree, locate, NULL);
    tree_say(agent->tree, MESSAGE_HELLO, TO_LAUNCHER, NULL, NULL, 0);
}

/* Returns whether anything was waiting on the agent's link. */
static bool step(struct agent *agent)
{
    struct frame *frame = NULL;

    if (agent->called) {
        agent->called = false;
        if (agent->refusals-- > 0)
            tree_branch_failed(agent->branch, "refused");
        else
            tree_branch_opened(agent->branch);
    } else if ((frame = queue_pop(&agent->up))) {
        tree_receive(agent->parent->tree, agent->branch, frame);
    } else if (!(frame = queue_pop(&agent->down))) {
        return false;
    } else if (frame_type(frame) == MESSAGE_SETUP) {
        set_up(agent, frame_body(frame));
    } else if (frame_type(frame) == MESSAGE_REACH) {
        tree_reach(agent->tree, json_object_get(frame_body(frame), "targets"));
    } else {
        tree_receive(agent->tree, NULL, frame);
    }
    frame_unref(frame);
    return true;
}

static void settle(void)
{
    for (bool busy = true; busy;) {
        int first = random_below(NODES);

        busy = false;
        for (int i = 0; i < NODES && !busy; i++)
            busy = step(&agents[(first + i) % NODES]);
    }
}

static void grow(void)
{
    json_t *setup = json_pack("{si si}", "node", 0, "fanout", TREE_FANOUT);
    json_t *targets = json_array();

    for (int node = 1; node < NODES; node++)
        json_array_append_new(targets, json_pack("{si ss}", "node", node, "name", "n"));
    set_up(agents, setup);
    tree_reach(agents->tree, targets);
    settle();
    json_decref(targets);
    json_decref(setup);
}

static void fell(void)
{
    for (struct agent *agent = agents; agent < agents + NODES; agent++) {
        gather_destroy(agent->gather);
        tree_destroy(agent->tree);
        queue_release(&agent->up);
        queue_release(&agent->down);
        buffer_release(&agent->result);
    }
    memset(agents, 0, sizeof agents);
    memset(at_launcher, 0, sizeof at_launcher);
}

static void on_result(void *context, const json_t *answer, const char *data, size_t size)
{
    struct agent *agent = context;

    agent->results++;
    agent->number = wire_int64(answer, "number");
    buffer_release(&agent->result);
    buffer_append(&agent->result, data, size);
}

/* Every byte of a share is its node's number. */
static void contribute(int node, json_t *members, size_t size)
{
    char *share = memset(xmalloc(size), node, size);

    gather_contribute(agents[node].gather, "fence", members, share, size,
                      (struct completion){on_result, &agents[node]});
    free(share);
}

static void assert_all_have_all(const json_t *members, size_t share)
{
    const struct agent *first = &agents[wire_int_at(members, 0)];
    size_t bytes_of[NODES] = {0};

    assert_int_equal(first->result.size, json_array_size(members) * share);
    for (size_t i = 0; i < first->result.size; i++)
        bytes_of[(int)first->result.data[i]]++;
    for (size_t i = 0; i < json_array_size(members); i++) {
        const struct agent *agent = &agents[wire_int_at(members, i)];

        assert_int_equal(bytes_of[wire_int_at(members, i)], share);
        assert_true(agent->results == 1 && agent->number > 0 && agent->number == first->number);
        assert_int_equal(agent->result.size, first->result.size);
        assert_true(!share || !memcmp(agent->result.data, first->result.data, first->result.size));
    }
}

static void any_subset_meets_however_the_tree_has_grown(void **state)
{
    /* The largest make results of several pieces, and of exactly one or two. */
    const size_t shares[] = {0, 1, 100, 100, 50001, 1 << 16};

    for (int trial = 0; trial < 120; trial++) {
        size_t share = shares[trial % LENGTH(shares)];
        json_t *members = json_array();

        for (int node = 1; node < NODES; node++)
            agents[node].refusals = node % 13 == trial % 13 && random_below(2);
        grow();
        assert_int_equal(at_launcher[MESSAGE_HELLO] + at_launcher[MESSAGE_UNREACHED], NODES);
        for (int node = 0, odds = 3 + random_below(12); node < NODES; node++)
            if (agents[node].tree && random_below(odds) == 0)
                json_array_append_new(members, json_integer(node));
        for (size_t i = 0; i < json_array_size(members); i++) {
            assert_int_equal(agents[wire_int_at(members, 0)].results, 0);
            contribute(wire_int_at(members, i), members, share);
            if (random_below(2))
                settle();
        }
        settle();
        assert_all_have_all(members, share);
        json_decref(members);
        fell();
    }
}

static void an_ancestor_calls_what_its_child_cannot(void **state)
{
    agents[2].refusals = 1;
    agents[4].refusals = 2;
    grow();
    assert_ptr_equal(agents[2].parent, &agents[0]);
    assert_int_equal(at_launcher[MESSAGE_HELLO], NODES - 1);
    assert_int_equal(at_launcher[MESSAGE_UNREACHED], 1);
    fell();
}

static void kill_node(int node)
{
    agents[node].dead = true;
    for (int i = 0; i < NODES; i++)
        gather_review(agents[i].gather);
}

static void a_death_ends_the_wait(void **state)
{
    json_t *members = json_pack("[iii]", 2, 20, 39);

    grow();
    contribute(2, members, 10);
    contribute(20, members, 10);
    settle();
    assert_int_equal(agents[2].results, 0);
    kill_node(39);
    settle();
    json_decref(members);
    members = json_pack("[ii]", 2, 20);
    assert_all_have_all(members, 10);
    json_decref(members);
    fell();
}

static void a_branch_that_speaks_late_gets_the_whole_result(void **state)
{
    json_t *members = json_pack("[iii]", 0, 1, 2);
    size_t share = 300000;

    grow();
    assert_ptr_equal(agents[2].parent, &agents[1]);
    contribute(2, members, share);
    agents[2].dead = true; /* the others learn it first */
    contribute(1, members, share);
    contribute(0, members, share);
    assert_true(step(&agents[1]) && step(&agents[1]) && step(&agents[2]));
    settle();
    assert_int_equal(agents[1].result.size, 2 * share);
    assert_int_equal(agents[2].result.size, 2 * share);
    json_decref(members);
    fell();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_subset_meets_however_the_tree_has_grown),
        cmocka_unit_test(an_ancestor_calls_what_its_child_cannot),
        cmocka_unit_test(a_death_ends_the_wait),
        cmocka_unit_test(a_branch_that_speaks_late_gets_the_whole_result),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
