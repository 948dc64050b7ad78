#include "launcher/agent/company.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/protocol.h"

struct company {
    struct crew_setting setting;
    struct queue waiting; /* plans */
    struct queue crews;
    int ranks_so_far;
};

struct company *company_create(struct crew_setting setting)
{
    struct company *company = xmalloc(sizeof *company);

    *company = (struct company){setting};
    company->setting.tenancy = tenancy_create(setting.node);
    return company;
}

void company_destroy(struct company *company)
{
    if (!company)
        return;
    tenancy_destroy(company->setting.tenancy);
    while (company->waiting.count > 0)
        plan_destroy(queue_pop(&company->waiting));
    while (company->crews.count > 0)
        crew_destroy(queue_pop(&company->crews));
    queue_release(&company->waiting);
    queue_release(&company->crews);
    free(company);
}

struct crew *company_find(const struct company *company, const char *world)
{
    for (size_t i = company->crews.count; i-- > 0;)
        if (strcmp(crew_world(queue_at(&company->crews, i))->name, world) == 0)
            return queue_at(&company->crews, i);
    return NULL;
}

static struct plan *find_waiting(const struct company *company, const char *world)
{
    struct plan *plan;

    for (size_t i = 0;
         (plan = queue_at(&company->waiting, i)) && strcmp(plan->world.name, world) != 0; i++)
        continue;
    return plan;
}

static void tell(const struct company *company, int type, const char *world)
{
    node_tell(company->setting.node, type, json_pack("{ss}", "world", world));
}

static void drop(struct company *company, struct plan *plan)
{
    queue_remove(&company->waiting, plan);
    tenancy_release(company->setting.tenancy, plan, false);
    tell(company, MESSAGE_FINISHED, plan->world.name);
    plan_destroy(plan);
}

static void begin(struct company *company, struct plan *plan)
{
    queue_remove(&company->waiting, plan);
    wireup_add_world(company->setting.wireup, &plan->world,
                     json_object_get(plan->description, "nodes"));
    queue_push(&company->crews, crew_create(&company->setting, plan));
}

static void refuse(struct company *company, struct plan *plan, const char *cause)
{
    if (plan->world.local_count > 0)
        node_tell(company->setting.node, MESSAGE_FAILED,
                  json_pack("{ss si so}", "world", plan->world.name, "status", STATUS_ERROR,
                            "cause", wire_from_text(cause)));
    else
        node_fail(company->setting.node, cause);
    drop(company, plan);
}

static void admit(struct company *company, struct plan *plan)
{
    const struct node *node = company->setting.node;
    bool takes_part = plan->world.local_count > 0 || plan->native_cards.count > 0;
    bool is_gated = takes_part && wire_bool(plan->description, "gated");
    struct error why;
    enum windows_outcome outcome =
        takes_part ? tenancy_admit(company->setting.tenancy, plan, &why) : WINDOWS_TAKEN;

    if (outcome == WINDOWS_IMPOSSIBLE) {
        refuse(company, plan, why.text);
    } else if (outcome == WINDOWS_BUSY) {
        node_tell(node, MESSAGE_BUSY,
                  json_pack("{ss so}", "world", plan->world.name, "why", wire_from_text(why.text)));
    } else {
        if (is_gated)
            node_tell(node, MESSAGE_ADMITTED,
                      json_pack("{ss so*}", "world", plan->world.name, "rows",
                                plan->hookup ? hookup_rows(plan->hookup) : NULL));
        if (!is_gated || plan->world.local_count == 0)
            begin(company, plan);
    }
}

static void go(struct company *company, struct plan *plan, const json_t *rows)
{
    struct error error;

    if (hookup_publish(plan->hookup, rows, &error) < 0) {
        refuse(company, plan, error.text);
        return;
    }
    plan->world.network_table = hookup_table_path(plan->hookup);
    if (plan->world.network_table)
        tenancy_update(company->setting.tenancy);
    begin(company, plan);
}

static void start(struct company *company, json_t *description)
{
    const char *name = wire_name(description, "name");
    struct error error;

    if (company_find(company, name) || find_waiting(company, name))
        return;
    struct plan *plan =
        plan_create(company->setting.node, description, company->ranks_so_far, &error);
    if (!plan) {
        node_fail(company->setting.node, error.text);
        tell(company, MESSAGE_FINISHED, name);
        return;
    }
    company->ranks_so_far += plan->world.local_count;
    queue_push(&company->waiting, plan);
    admit(company, plan);
}

void company_receive(struct company *company, struct frame *frame)
{
    const json_t *body = frame_body(frame);
    struct plan *plan = find_waiting(company, wire_name(body, "world"));
    struct crew *crew = company_find(company, wire_name(body, "world"));

    if (frame_type(frame) == MESSAGE_START)
        start(company, json_object_get(body, "world"));
    else if (frame_type(frame) == MESSAGE_WITHDRAW && plan && plan->hookup)
        tenancy_release(company->setting.tenancy, plan, false);
    else if (frame_type(frame) == MESSAGE_ADMIT && plan && !plan->hookup)
        admit(company, plan);
    else if (frame_type(frame) == MESSAGE_GO && plan && plan->hookup)
        go(company, plan, json_object_get(body, "rows"));
    else if (frame_type(frame) == MESSAGE_ASK && crew)
        crew_report_late(crew);
    else if ((frame_type(frame) == MESSAGE_INPUT || frame_type(frame) == MESSAGE_RESIZE) &&
             company->crews.count > 0)
        crew_feed(queue_at(&company->crews, 0), frame);
}

void company_signal(struct company *company, int number, bool final)
{
    for (struct plan *plan; company && final && (plan = queue_at(&company->waiting, 0));) {
        if (plan->world.local_count > 0)
            tell(company, MESSAGE_UNSTARTED, plan->world.name);
        drop(company, plan);
    }
    for (size_t i = 0; company && i < company->crews.count; i++)
        crew_signal(queue_at(&company->crews, i), number, final);
}

bool company_is_quiet(const struct company *company)
{
    for (size_t i = 0; company && i < company->crews.count; i++)
        if (!crew_is_quiet(queue_at(&company->crews, i)))
            return false;
    return true;
}

void company_cut_streams(const struct company *company)
{
    for (size_t i = 0; company && i < company->crews.count; i++)
        crew_cut_streams(queue_at(&company->crews, i));
}

const struct crew *company_crew(const struct company *company, size_t index)
{
    return company ? queue_at(&company->crews, index) : NULL;
}

bool company_is_examining(const struct company *company)
{
    for (size_t i = 0; company_crew(company, i); i++)
        if (crew_is_examining(company_crew(company, i)))
            return true;
    return false;
}
