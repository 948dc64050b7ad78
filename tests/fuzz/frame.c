/* A link's bytes, through the frame reader and the decoders of what a body holds. */

#include "base/frame.h"
#include "base/rankmap.h"
#include "base/wire.h"
#include "tests/fuzz/fuzz.h"

/* Larger maps are legal, but building them would take all the time. */
enum {
    AFFORDABLE = 1 << 16
};

static bool is_costly_map(const json_t *blocks)
{
    double ranks = 0;

    for (size_t i = 0; i < json_array_size(blocks); i++)
        ranks += (double)wire_int_at(json_array_get(blocks, i), 1) *
                 wire_int_at(json_array_get(blocks, i), 2);
    return ranks > AFFORDABLE && ranks <= RANKMAP_MAX_RANKS;
}

static void decode_map(const json_t *blocks)
{
    struct error error;
    struct rankmap *map = is_costly_map(blocks) ? NULL : rankmap_from_json(blocks, &error);

    if (!map)
        return;
    for (int node = 0; node < rankmap_node_count(map); node++) {
        int count;
        const int *ranks = rankmap_ranks_on(map, node, &count);

        require(count > 0 && count <= RANKMAP_MAX_PER_NODE);
        require(rankmap_local_rank(map, ranks[count - 1]) == count - 1);
    }
    free(rankmap_to_pmi(map));
    rankmap_destroy(map);
}

static void decode_body(json_t *body)
{
    const char *key;
    json_t *value;

    json_object_foreach (body, key, value) {
        struct strv list = {0};

        free(wire_text(body, key));
        wire_to_strv(value, &list);
        strv_release(&list);
        decode_map(value);
    }
}

static void read_stream(const uint8_t *bytes, size_t size, size_t step)
{
    struct frame_reader reader = {0};
    struct frame *frame;
    struct error error;

    for (size_t at = 0, piece; at < size;) {
        char *space = frame_reader_space(&reader, &piece);

        require(piece > 0);
        piece = piece < step ? piece : step;
        piece = piece < size - at ? piece : size - at;
        memcpy(space, bytes + at, piece);
        at += piece;
        if (frame_reader_advance(&reader, piece, &frame, &error) < 0)
            break;
        if (frame) {
            require(memcmp(frame_bytes(frame), bytes + at - frame_size(frame), frame_size(frame)) ==
                    0);
            decode_body(frame_body(frame));
            frame_unref(frame);
        }
    }
    frame_reader_release(&reader);
}

/* A mutation seldom keeps a header's lengths true, so the input also gets one that fits it. */
static void read_as_body(const uint8_t *bytes, size_t size)
{
    uint8_t *stream = xcalloc(FRAME_HEADER_SIZE + size, 1);

    stream[0] = 'M';
    stream[1] = 'u';
    stream[2] = FRAME_VERSION;
    for (int i = 0; i < 4; i++)
        stream[15 - i] = (uint8_t)(size >> 8 * i);
    memcpy(stream + FRAME_HEADER_SIZE, bytes, size);
    read_stream(stream, FRAME_HEADER_SIZE + size, SIZE_MAX);
    free(stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    read_stream(bytes, size, 1 + size % 23);
    read_as_body(bytes, size);
    return 0;
}
