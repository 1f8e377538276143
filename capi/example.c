/* Partitions a grid into four balanced parts, with a proved lower bound on the edge cut of any such partition.
 *
 *     cc example.c $(pkg-config --cflags --libs tightcut) -o example */

#include <stdio.h>
#include <tightcut.h>

enum { SIDE_LENGTH = 12, VERTEX_COUNT = SIDE_LENGTH * SIDE_LENGTH };

int main(void) {
    /* Each edge is listed once: from a vertex to its right and lower neighbors. */
    int32_t offsets[VERTEX_COUNT + 1] = {0};
    int32_t neighbors[2 * VERTEX_COUNT];
    int32_t edge_count = 0;
    for (int32_t v = 0; v < VERTEX_COUNT; v++) {
        if (v % SIDE_LENGTH + 1 < SIDE_LENGTH) neighbors[edge_count++] = v + 1;
        if (v + SIDE_LENGTH < VERTEX_COUNT) neighbors[edge_count++] = v + SIDE_LENGTH;
        offsets[v + 1] = edge_count;
    }
    tightcut_graph graph = {.vertices = VERTEX_COUNT, .offsets = offsets, .neighbours = neighbors};

    tightcut_options options = tightcut_default_options(4);
    options.objective = "edge-cut";
    options.balance = 0.03;
    options.effort = "fast";

    int32_t labels[VERTEX_COUNT];
    tightcut_result result;
    if (tightcut_solve(&graph, &options, labels, &result) != TIGHTCUT_OK) {
        fprintf(stderr, "error: %s\n", result.message);
        return 1;
    }
    for (int32_t v = 0; v < VERTEX_COUNT; v++) printf("%d%c", labels[v], (v + 1) % SIDE_LENGTH ? ' ' : '\n');
    printf("%g edges are cut, and no partition cuts fewer than %g.\n", result.cut, result.tightened_bound);
    return 0;
}
