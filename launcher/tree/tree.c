#include "launcher/tree/tree.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/protocol.h"

struct branch {
    struct tree *tree;
    json_t *target;
    json_t *below; /* targets to hand over once it is open */
    void *link;
    bool open;
    hwloc_bitmap_t nodes;   /* heard from */
    hwloc_bitmap_t awaited; /* handed over, and not given back */
};

struct tree {
    json_t *setup;
    int node;
    struct tree_owner owner;
    struct queue branches;
};

struct tree *tree_create(json_t *setup, struct tree_owner owner)
{
    struct tree *tree = xmalloc(sizeof *tree);

    *tree = (struct tree){json_incref(setup), wire_int(setup, "node"), owner};
    return tree;
}

void tree_destroy(struct tree *tree)
{
    if (!tree)
        return;
    for (struct branch *branch; (branch = queue_pop(&tree->branches));) {
        json_decref(branch->target);
        json_decref(branch->below);
        hwloc_bitmap_free(branch->nodes);
        hwloc_bitmap_free(branch->awaited);
        free(branch);
    }
    queue_release(&tree->branches);
    json_decref(tree->setup);
    free(tree);
}

int tree_node(const struct tree *tree)
{
    return tree->node;
}

struct branch *tree_branch(const struct tree *tree, size_t index)
{
    return queue_at(&tree->branches, index);
}

hwloc_const_bitmap_t tree_branch_nodes(const struct branch *branch)
{
    return branch->nodes;
}

int tree_branch_node(const struct branch *branch)
{
    return wire_int(branch->target, "node");
}

bool tree_branch_is_open(const struct branch *branch)
{
    return branch->open;
}

void tree_send_to(struct tree *tree, struct branch *to, struct frame *frame)
{
    if (!to)
        tree->owner.send_up(tree->owner.context, frame);
    else if (to->open)
        tree->owner.send_down(tree->owner.context, to->link, frame);
}

static void tell_neighbour(struct tree *tree, struct branch *to, int type, json_t *body)
{
    struct frame *frame = frame_create(type, tree->node, TO_NEIGHBOUR, body, NULL, 0);

    tree_send_to(tree, to, frame);
    frame_unref(frame);
}

void tree_say(struct tree *tree, int type, int to, json_t *body, const void *data, size_t size)
{
    struct frame *frame = frame_create(type, tree->node, to, body, data, size);

    tree_send(tree, frame);
    frame_unref(frame);
}

/* Takes the reference to `below`. */
static void add_branch(struct tree *tree, json_t *target, json_t *below)
{
    struct branch *branch = xmalloc(sizeof *branch);

    *branch =
        (struct branch){tree, json_incref(target), below, .nodes = xcheck(hwloc_bitmap_alloc()),
                        .awaited = xcheck(hwloc_bitmap_alloc())};
    queue_push(&tree->branches, branch);
    branch->link = tree->owner.open(tree->owner.context, branch, target);
}

static void spread(struct tree *tree, const json_t *targets, size_t fanout)
{
    size_t count = json_array_size(targets);
    size_t shares = count < fanout ? count : fanout;

    for (size_t share = 0; share < shares; share++) {
        size_t first = share * count / shares;
        json_t *below = json_array();

        for (size_t i = first + 1; i < (share + 1) * count / shares; i++)
            json_array_append(below, json_array_get(targets, i));
        add_branch(tree, json_array_get(targets, first), below);
    }
}

static void hand_over(struct branch *branch)
{
    if (json_array_size(branch->below) == 0)
        return;
    for (size_t i = 0; i < json_array_size(branch->below); i++)
        hwloc_bitmap_set(branch->awaited,
                         (unsigned)wire_int(json_array_get(branch->below, i), "node"));
    tell_neighbour(branch->tree, branch, MESSAGE_REACH,
                   json_pack("{so}", "targets", branch->below));
    branch->below = json_array();
}

static size_t fanout_for(const struct tree *tree, const json_t *targets)
{
    int chosen = wire_int(tree->setup, "fanout");

    if (chosen > 0)
        return (size_t)chosen;
    return tree->node <= 0 && json_array_size(targets) <= TREE_FLAT ? TREE_FLAT : TREE_FANOUT;
}

void tree_reach(struct tree *tree, const json_t *targets)
{
    const json_t *first = json_array_get(targets, 0);

    if (wire_int(first, "node") == 0 && !json_object_get(first, "port")) {
        spread(tree, targets, 1);
        return;
    }
    /* Hosts that join a running job go the same way. */
    for (size_t i = 0; i < tree->branches.count && !json_object_get(first, "port"); i++) {
        struct branch *branch = tree_branch(tree, i);

        if (branch->open && tree_branch_node(branch) == 0) {
            json_array_extend(branch->below, (json_t *)targets);
            hand_over(branch);
            return;
        }
    }
    spread(tree, targets, fanout_for(tree, targets));
}

void tree_branch_opened(struct branch *branch)
{
    json_t *setup = json_copy(branch->tree->setup);

    branch->open = true;
    json_object_set(setup, "node", json_object_get(branch->target, "node"));
    json_object_set(setup, "name", json_object_get(branch->target, "name"));
    tell_neighbour(branch->tree, branch, MESSAGE_SETUP, setup);
    hwloc_bitmap_set(branch->awaited, (unsigned)tree_branch_node(branch));
    hand_over(branch);
}

void tree_branch_late(struct branch *branch)
{
    json_t *below = branch->below;

    branch->below = json_array();
    spread(branch->tree, below, fanout_for(branch->tree, below));
    json_decref(below);
}

void tree_branch_failed(struct branch *branch, const char *why)
{
    json_t *target = json_copy(branch->target);
    char *earlier = wire_text(target, "why");
    char *all = xasprintf("%s%s%s", earlier, *earlier && !strstr(earlier, why) ? "; " : "",
                          strstr(earlier, why) ? "" : why);

    json_object_set_new(target, "why", wire_from_text(all));
    tell_neighbour(branch->tree, NULL, MESSAGE_UNREACHED, json_pack("{so}", "target", target));
    tree_branch_late(branch);
    free(all);
    free(earlier);
}

void tree_branch_closed(struct branch *branch, const char *why)
{
    branch->open = false;
    if (!why)
        return;
    json_t *behind = json_array();
    hwloc_bitmap_or(branch->awaited, branch->awaited, branch->nodes);
    for (int node = -1; (node = hwloc_bitmap_next(branch->awaited, node)) >= 0;)
        json_array_append_new(behind, json_integer(node));
    tree_say(branch->tree, MESSAGE_LOST, TO_LAUNCHER,
             json_pack("{si so so}", "node", tree_branch_node(branch), "why", wire_from_text(why),
                       "behind", behind),
             NULL, 0);
}

static struct branch *branch_towards(const struct tree *tree, int node)
{
    struct branch *branch = NULL;

    for (size_t i = 0; node >= 0 && (branch = tree_branch(tree, i)); i++)
        if (hwloc_bitmap_isset(branch->nodes, (unsigned)node))
            break;
    return branch;
}

static void route(struct tree *tree, struct branch *from, bool from_parent, struct frame *frame)
{
    int to = frame_to(frame);

    if (to == TO_ALL)
        for (size_t i = 0; i < tree->branches.count; i++)
            tree_send_to(tree, tree_branch(tree, i), frame);
    if (to == TO_ALL || to == TO_NEIGHBOUR || to == tree->node) {
        tree->owner.deliver(tree->owner.context, from, frame);
        return;
    }
    struct branch *next = branch_towards(tree, to);
    if (next || !from_parent)
        tree_send_to(tree, next, frame);
}

void tree_send(struct tree *tree, struct frame *frame)
{
    route(tree, NULL, false, frame);
}

void tree_receive(struct tree *tree, struct branch *from, struct frame *frame)
{
    if (from && frame_type(frame) == MESSAGE_UNREACHED) {
        json_t *target = json_object_get(frame_body(frame), "target");

        hwloc_bitmap_clr(from->awaited, (unsigned)wire_int(target, "node"));
        add_branch(tree, target, json_array());
        return;
    }
    if (from && frame_type(frame) == MESSAGE_HELLO && frame_from(frame) >= 0)
        hwloc_bitmap_set(from->nodes, (unsigned)frame_from(frame));
    route(tree, from, !from, frame);
}
