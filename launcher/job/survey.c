#include "launcher/job/survey.h"

#include "base/wire.h"
#include "launcher/job/ending.h"
#include "launcher/job/nodes.h"
#include "launcher/protocol.h"

void survey_start(struct job *job)
{
    json_t *kinds = json_object();
    json_t *hosts = json_object();

    for (int address = 0; address < nodes_count(job->nodes); address++) {
        const struct node_record *node = nodes_at(job->nodes, address);
        const char *kind = wire_name(node->hello, "kind");

        if (node->state != NODE_UP)
            continue;
        json_object_set_new(hosts, nodes_host(job->nodes, address).name, json_string(kind));
        if (!json_object_get(kinds, kind)) {
            json_object_set_new(kinds, kind, json_null());
            job_send(job, MESSAGE_DESCRIBE, address, NULL, NULL, 0);
        }
    }
    json_object_set_new(job->findings, "kinds", kinds);
    json_object_set_new(job->findings, "hosts", hosts);
}

void survey_receive(struct job *job, struct frame *frame)
{
    json_t *kinds = json_object_get(job->findings, "kinds");
    const struct node_record *node = nodes_at(job->nodes, frame_from(frame));
    const char *kind;
    json_t *description;

    if (kinds && frame_type(frame) == MESSAGE_LOST)
        ending_fail(job->ending, STATUS_ERROR, "lost node %s",
                    nodes_host(job->nodes, wire_int(frame_body(frame), "node")).name);
    if (!kinds || !node || frame_type(frame) != MESSAGE_DESCRIPTION)
        return;
    json_object_set(kinds, wire_name(node->hello, "kind"), frame_body(frame));
    json_object_foreach (kinds, kind, description) {
        if (json_is_null(description))
            return;
    }
    ending_stop(job->ending, 0);
}
