#include "launcher/dialect/poe/settings.h"

#include <string.h>

#include "base/env.h"
#include "base/quantity.h"

/* The row's values are "N" for a count, or words between bars, or else free. */
static int check(const char *form, const char *value, struct error *error)
{
    struct strv choices = {0};
    bool is_known = !strchr(form, '|');
    int count;

    if (strcmp(form, "N") == 0)
        return quantity_parse_int(value, 1, 1 << 24, &count, error);
    strv_split(&choices, form, "|");
    for (size_t i = 0; i < choices.count; i++)
        is_known |= strcasecmp(choices.items[i], value) == 0 ||
                    (strcmp(choices.items[i], "N") == 0 &&
                     quantity_parse_int(value, 0, 1 << 24, &count, error) == 0);
    strv_release(&choices);
    return is_known ? 0 : error_set(error, "'%s' is not %s", value, form);
}

/* A variable that a flag has overridden must not reach the tasks with its old value. */
static void pass_on(void *settings, const struct phrase *phrase, const char *value)
{
    const char *old = getenv(phrase->variable);

    if (old && strcmp(old, value) != 0)
        line_export(((struct poe_settings *)settings)->line, phrase->variable, value, true);
}

static int copy(void *target, const struct phrase *phrase, char *const *values, struct error *error)
{
    pass_on(target, phrase, values[0]);
    return phrase_copy(target, phrase, values, error);
}

static int keep(void *target, const struct phrase *phrase, char *const *values, struct error *error)
{
    char *name = xstrndup(phrase->names + 1, strcspn(phrase->names + 1, " "));

    env_set(&((struct poe_settings *)target)->values, name, "%s", values[0]);
    free(name);
    pass_on(target, phrase, values[0]);
    return check(phrase->values, values[0], error);
}

static int set_label(void *target, const struct phrase *phrase, char *const *values,
                     struct error *error)
{
    struct line *line = ((struct poe_settings *)target)->line;

    line_unset(line, "label-format");
    if (strcasecmp(values[0], "yes") == 0)
        line_set(line, "label-format", "%4t:");
    pass_on(target, phrase, values[0]);
    return check(phrase->values, values[0], error);
}

static int set_stream(void *target, const struct phrase *phrase, char *const *values,
                      struct error *error)
{
    line_set(((struct poe_settings *)target)->line, phrase->detail,
             strcasecmp(values[0], "unordered") == 0 ? "all" : values[0]);
    pass_on(target, phrase, values[0]);
    return check(phrase->values, values[0], error);
}

static int set_pulse(void *target, const struct phrase *phrase, char *const *values,
                     struct error *error)
{
    line_set(((struct poe_settings *)target)->line, "node-timeout",
             strcmp(values[0], "0") == 0 ? "365d" : values[0]);
    pass_on(target, phrase, values[0]);
    return 0;
}

static int allow_only_no(void *target, const struct phrase *phrase, char *const *values,
                         struct error *error)
{
    return strcasecmp(values[0], "no") == 0
               ? 0
               : error_set(error, "only 'no' is supported; %s", phrase->detail);
}

static const struct phrase phrases[] = {
    {.help = "Tasks and nodes"},
    {"-procs", "N", "so many tasks", keep, NULL, "MP_PROCS"},
    {"-nodes", "N", "on so many nodes", keep, NULL, "MP_NODES"},
    {"-tasks_per_node", "N", "so many on each", keep, NULL, "MP_TASKS_PER_NODE"},
    {"-hostfile -hfile", "FILE", "each task's host (default host.list)", keep, NULL, "MP_HOSTFILE"},
    {"-savehostfile", "FILE", "write the hosts that are used", copy, "save-hosts",
     "MP_SAVEHOSTFILE"},
    {"-resd", "yes|no", "whether a pool gives the nodes", keep, NULL, "MP_RESD"},
    {"-rmpool", "NAME", "take them from that partition", keep, NULL, "MP_RMPOOL"},
    {"-retry", "N|wait", "seconds between tries to get them", keep, NULL, "MP_RETRY"},
    {"-retrycount", "0|N", "how many tries", keep, NULL, "MP_RETRYCOUNT"},
    {"-cpu_use", "unique|multiple", "whether it takes whole nodes", keep, NULL, "MP_CPU_USE"},
    {"-task_affinity", "HOW", "core[:N], cpu[:N], mcm, sni, a list, or -1", keep, NULL,
     "MP_TASK_AFFINITY"},
    {"-pulse", "SECONDS", "give up on a node that is silent so long", set_pulse, NULL, "MP_PULSE"},
    {.help = "Programs"},
    {"-pgmmodel", "spmd|mpmd", "one program for all tasks, or for each", keep, NULL, "MP_PGMMODEL"},
    {"-cmdfile", "FILE", "read programs there, and not from stdin", keep, NULL, "MP_CMDFILE"},
    {"-newjob", "yes|no", "go on with further steps, until quit", keep, NULL, "MP_NEWJOB"},
    {.help = "Input and output"},
    {"-labelio", "yes|no", "put the task in front of each line", set_label, NULL, "MP_LABELIO"},
    {"-stdoutmode", "unordered|ordered|N", "as it comes, task after task, or one's", set_stream,
     "stdout", "MP_STDOUTMODE"},
    {"-stdinmode", "all|none|N", "who reads the standard input", set_stream, "stdin",
     "MP_STDINMODE"},
    {.help = "Interconnect"},
    {"-euilib", "ip|us", "TCP, or verbs in user space", keep, NULL, "MP_EUILIB"},
    {"-euidevice", "NAME", "sn_all, sn_single or an adapter", keep, NULL, "MP_EUIDEVICE"},
    {"-devtype", "TYPE", "ib", keep, NULL, "MP_DEVTYPE"},
    {"-instances", "N|max", "windows for each adapter and protocol", keep, NULL, "MP_INSTANCES"},
    {"-msg_api", "LIST", "protocols, such as MPI,LAPI", keep, NULL, "MP_MSG_API"},
    {"-adapter_use", "dedicated|shared", "whether other jobs may use them", keep, NULL,
     "MP_ADAPTER_USE"},
    {"-use_bulk_xfer", "yes|no", "RDMA for large messages, with us", keep, NULL,
     "MP_USE_BULK_XFER"},
    {.help = "Other"},
    {"-printenv", "no", "--explain shows the settings", allow_only_no,
     "--explain shows the settings", "MP_PRINTENV"},
    {"-explain", NULL, "print Muster's own command, and do nothing", phrase_explain},
    {"-infolevel -ilevel -pmdlog -pmdlog_dir -pmlights -statistics -euidevelop", "VALUE", NULL,
     phrase_ignore},
    {"-coredir -corefile_format -corefile_sigterm -hints_filtered -bindproc", "VALUE", NULL,
     phrase_ignore},
    {"-eager_limit -eager_limit_local -buffer_mem -bulk_min_msg_size -css_interrupt", "VALUE", NULL,
     phrase_ignore},
    {"-polling_interval -retransmit_interval -ack_thresh -udp_packet_size -wait_mode", "VALUE",
     NULL, phrase_ignore},
    {"-shared_memory -single_thread -thread_stacksize -clock_source -msg_envelope_buf", "VALUE",
     NULL, phrase_ignore},
    {"-io_buffer_size -io_errlog -ionodefile -rexmit_buf_size -rexmit_buf_cnt -mpilib", "VALUE",
     NULL, phrase_ignore},
    {"-cc_scratch_buf -rc_max_qp -rc_use_lmc -fifo_mtu -rdma_mtu -tlp_required", "VALUE", NULL,
     phrase_ignore},
    {"-llfile -rmfile", NULL, "submit a batch script that runs poe", phrase_refuse, NULL,
     "MP_LLFILE MP_RMFILE"},
    {"-collective_groups -imm_send_buffers -rdma_count", NULL, "it is for IBM's own adapters",
     phrase_refuse},
    {"-priority -priority_log -priority_ntp", NULL, "there is no co-scheduler", phrase_refuse, NULL,
     "MP_PRIORITY"},
    {0},
};

const struct phrasebook poe_book = {
    "poe",
    "muster poe [PROGRAM [ARGS]] [FLAGS]",
    "Launches a job from POE's flags, which may stand anywhere, and their MP_ variables.",
    PHRASES_WORDS,
    (const struct phrase *const[]){phrases, NULL},
    255,
};

/* Behind the program's name, only a flag's own spelling is taken for one. */
static bool may_be_flag(const char *word)
{
    return word[0] == '-' && word[1] != '-' && !strchr(word, '=') && strcmp(word, "-explain") != 0;
}

int poe_settings_read(struct poe_settings *settings, char *const *words, struct error *error)
{
    const char *fence = getenv("MP_FENCE");
    const char *no_flags = getenv("MP_NOARGLIST");
    bool is_closed = no_flags && strcasecmp(no_flags, "yes") == 0;

    *settings = (struct poe_settings){line_create("run", "poe")};
    line_set(settings->line, "stdin", "all");
    int taken = phrasebook_read_variables(&poe_book, NULL, settings, error);
    if (taken == 0)
        taken = phrasebook_parse(&poe_book, words, settings, error);
    while (taken >= 0 && *(words += taken)) {
        if (!is_closed && fence && *fence && strcmp(*words, fence) == 0) {
            is_closed = true;
            taken = 1;
        } else if (is_closed || !may_be_flag(*words) ||
                   (taken = phrasebook_take(&poe_book, words, settings, error)) == 0) {
            strv_add(&settings->program, *words);
            taken = 1;
        }
    }
    return taken < 0 ? taken : 0;
}

void poe_settings_release(struct poe_settings *settings)
{
    line_destroy(settings->line);
    strv_release(&settings->values);
    strv_release(&settings->program);
}

const char *poe_settings_get(const struct poe_settings *settings, const char *name)
{
    return env_get(&settings->values, name);
}

bool poe_settings_is(const struct poe_settings *settings, const char *name, const char *value)
{
    return poe_settings_get(settings, name) &&
           strcasecmp(poe_settings_get(settings, name), value) == 0;
}
