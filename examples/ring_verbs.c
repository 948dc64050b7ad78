/* Passes a token round a ring in verbs datagrams, with nothing but the network table.
 *
 *     cc ring_verbs.c -o ring_verbs -libverbs -ljansson
 *     muster run -n 4 --network=us ./ring_verbs
 *
 * The table gives the device, port, GID, P_Key and Q_Key. A queue pair's number exists only once
 * its rank runs, so each rank tells its own to the one before it, over UDP on that rank's node.
 */

#include <arpa/inet.h>
#include <endian.h>
#include <infiniband/verbs.h>
#include <netdb.h>
#include <stdbool.h>

#include "ring.h"

enum {
    FIRST_UDP_PORT = 16384, /* these lie below the ports that the kernel hands out */
    UDP_PORTS = 16384,
    PAUSE_US = 10000,
};

struct station {
    struct ibv_context *context;
    struct ibv_pd *domain;
    struct ibv_cq *completions;
    struct ibv_qp *queue;
    struct ibv_mr *region;
    struct ibv_ah *route; /* to the next rank */
    uint32_t qkey;
    struct {
        struct ibv_grh header;
        struct ring_message in;
        struct ring_message out;
    } memory;
};

static void *need(void *made, const char *what)
{
    if (!made)
        err(1, "cannot %s", what);
    return made;
}

static void check(int failure, const char *what)
{
    if (failure)
        errx(1, "cannot %s: %s", what, strerror(failure));
}

static struct ibv_context *open_device(const char *name)
{
    struct ibv_device **list = need(ibv_get_device_list(NULL), "list the devices");
    struct ibv_device **each = list;

    while (*each && strcmp(ibv_get_device_name(*each), name) != 0)
        each++;
    if (!*each)
        errx(1, "there is no verbs device %s", name);
    struct ibv_context *context = need(ibv_open_device(*each), "open the device");
    ibv_free_device_list(list);
    return context;
}

static void start_queue(const struct station *station, const json_t *row)
{
    struct ibv_qp_attr state = {.qp_state = IBV_QPS_INIT,
                                .qkey = station->qkey,
                                .pkey_index = (uint16_t)ring_number(row, "pkey_index"),
                                .port_num = (uint8_t)ring_number(row, "port")};

    check(ibv_modify_qp(station->queue, &state,
                        IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY),
          "set up the queue pair");
    state.qp_state = IBV_QPS_RTR;
    check(ibv_modify_qp(station->queue, &state, IBV_QP_STATE), "get ready to receive");
    state.qp_state = IBV_QPS_RTS;
    check(ibv_modify_qp(station->queue, &state, IBV_QP_STATE | IBV_QP_SQ_PSN), "get ready to send");
}

static void open_station(struct station *station, const struct ring *ring)
{
    struct ibv_ah_attr route = {
        .grh = {.sgid_index = (uint8_t)ring_number(ring->own, "gid_index"), .hop_limit = 64},
        .dlid = (uint16_t)ring_number(ring->next, "lid"),
        .is_global = 1,
        .port_num = (uint8_t)ring_number(ring->own, "port")};

    inet_pton(AF_INET6, ring_text(ring->next, "gid"), route.grh.dgid.raw);
    station->qkey = (uint32_t)ring_number(ring->document, "qkey");
    station->context = open_device(ring_text(ring->own, "adapter"));
    station->domain = need(ibv_alloc_pd(station->context), "make a protection domain");
    station->completions = need(ibv_create_cq(station->context, 2, NULL, NULL, 0), "make a CQ");
    station->region = need(ibv_reg_mr(station->domain, &station->memory, sizeof station->memory,
                                      IBV_ACCESS_LOCAL_WRITE),
                           "register memory");
    struct ibv_qp_init_attr shape = {
        .send_cq = station->completions,
        .recv_cq = station->completions,
        .cap = {.max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1},
        .qp_type = IBV_QPT_UD,
        .sq_sig_all = 1};
    station->queue = need(ibv_create_qp(station->domain, &shape), "make a queue pair");
    station->route = need(ibv_create_ah(station->domain, &route), "find a route to the next rank");
    start_queue(station, ring->own);
}

static void close_station(const struct station *station)
{
    ibv_destroy_ah(station->route);
    ibv_destroy_qp(station->queue);
    ibv_dereg_mr(station->region);
    ibv_destroy_cq(station->completions);
    ibv_dealloc_pd(station->domain);
    ibv_close_device(station->context);
}

static void expect_token(struct station *station)
{
    struct ibv_sge room = {(uintptr_t)&station->memory,
                           sizeof station->memory.header + sizeof station->memory.in,
                           station->region->lkey};
    struct ibv_recv_wr *refused;

    check(ibv_post_recv(station->queue, &(struct ibv_recv_wr){.sg_list = &room, .num_sge = 1},
                        &refused),
          "post a receive");
}

static void send_token(struct station *station, struct ring_message message, uint32_t peer)
{
    struct ibv_sge data = {(uintptr_t)&station->memory.out, sizeof message, station->region->lkey};
    struct ibv_send_wr request = {.sg_list = &data,
                                  .num_sge = 1,
                                  .opcode = IBV_WR_SEND,
                                  .wr.ud = {station->route, peer, station->qkey}};
    struct ibv_send_wr *refused;

    station->memory.out = message;
    check(ibv_post_send(station->queue, &request, &refused), "post a send");
}

/* The adapter has checked the Q_Key, but that is only a part of the job key. */
static void collect(struct station *station, uint64_t key, bool *sent, uint64_t *token)
{
    for (struct ibv_wc done; ibv_poll_cq(station->completions, 1, &done) > 0;) {
        if (done.status != IBV_WC_SUCCESS)
            errx(1, "a transfer failed: %s", ibv_wc_status_str(done.status));
        if (done.opcode == IBV_WC_SEND)
            *sent = true;
        else if (be64toh(station->memory.in.key) == key)
            *token = be64toh(station->memory.in.value);
        else
            expect_token(station);
    }
}

/* The key's top bits spread jobs over the ports. A NULL node is any address of this one. */
static struct sockaddr_in udp_address(const struct ring *ring, const json_t *row, const char *node)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    uint64_t offset = (ring->key >> 40) + (uint64_t)ring_number(row, "rank");
    struct addrinfo *found;

    if (node) {
        if (getaddrinfo(node, NULL, &(struct addrinfo){.ai_family = AF_INET}, &found) != 0)
            errx(1, "cannot find the address of %s", node);
        memcpy(&address, found->ai_addr, sizeof address);
        freeaddrinfo(found);
    }
    address.sin_port = htons((uint16_t)(FIRST_UDP_PORT + offset % UDP_PORTS));
    return address;
}

/* The next rank's queue pair if it has just been told, or else `known`. */
static uint32_t hear_next(int udp, uint64_t key, uint32_t known)
{
    struct ring_message message;

    while (recv(udp, &message, sizeof message, MSG_DONTWAIT) == sizeof message)
        if (be64toh(message.key) == key)
            known = (uint32_t)be64toh(message.value);
    return known;
}

static uint64_t pass_token(struct station *station, const struct ring *ring)
{
    struct sockaddr_in own = udp_address(ring, ring->own, NULL);
    struct sockaddr_in back = udp_address(ring, ring->previous, ring_text(ring->previous, "node"));
    struct ring_message hello = {htobe64(ring->key), htobe64(station->queue->qp_num)};
    int udp = socket(AF_INET, SOCK_DGRAM, 0);
    uint32_t peer = 0;
    uint64_t token = 0;

    if (udp < 0 || bind(udp, (struct sockaddr *)&own, sizeof own) < 0)
        err(1, "cannot open UDP port %d", ntohs(own.sin_port));
    expect_token(station);
    for (bool posted = false, sent = false; !sent || !token;) {
        if (!token)
            sendto(udp, &hello, sizeof hello, 0, (struct sockaddr *)&back, sizeof back);
        usleep(PAUSE_US);
        peer = hear_next(udp, ring->key, peer);
        if (!posted && peer && (token || ring->rank == 0)) {
            send_token(station, (struct ring_message){hello.key, htobe64(token + 1)}, peer);
            posted = true;
        }
        collect(station, ring->key, &sent, &token);
    }
    close(udp);
    return token;
}

int main(void)
{
    struct ring ring = ring_join();
    struct station station = {0};

    open_station(&station, &ring);
    uint64_t token = pass_token(&station, &ring);
    close_station(&station);
    return ring_leave(&ring, token);
}
