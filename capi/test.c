/* Tests the behavior that callers of METIS depend on, and invalid arguments to both interfaces. */

#include <assert.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <tightcut.h>
#include <tightcut_metis.h>

enum { SIDE_LENGTH = 20, VERTEX_COUNT = SIDE_LENGTH * SIDE_LENGTH, MAX_ARC_COUNT = 5 * VERTEX_COUNT };

/* The type of METIS_PartGraphKway and METIS_PartGraphRecursive. */
typedef int partition_function(idx_t *, idx_t *, idx_t *, idx_t *, idx_t *, idx_t *, idx_t *, idx_t *, real_t *,
                               real_t *, idx_t *, idx_t *, idx_t *);

/* The arguments of the next METIS call, with METIS's names. */
static struct {
    idx_t nvtxs;
    idx_t ncon;
    idx_t xadj[VERTEX_COUNT + 1];
    idx_t adjncy[MAX_ARC_COUNT];
    idx_t *vwgt;
    idx_t *vsize;
    idx_t *adjwgt;
    idx_t nparts;
    real_t *tpwgts;
    real_t *ubvec;
    idx_t options[METIS_NOPTIONS];
    idx_t objval;
    idx_t part[VERTEX_COUNT];
} call;

/* Resets the arguments to a grid with unsorted neighbors and the default options. */
static void set_up_grid(idx_t part_count, bool has_self_loops) {
    memset(&call, 0, sizeof call);
    call.nvtxs = VERTEX_COUNT;
    call.ncon = 1;
    call.nparts = part_count;
    assert(METIS_SetDefaultOptions(call.options) == METIS_OK);
    idx_t arc_count = 0;
    for (idx_t v = 0; v < VERTEX_COUNT; v++) {
        if (v + SIDE_LENGTH < VERTEX_COUNT) call.adjncy[arc_count++] = v + SIDE_LENGTH;
        if (v % SIDE_LENGTH > 0) call.adjncy[arc_count++] = v - 1;
        if (has_self_loops) call.adjncy[arc_count++] = v;
        if (v % SIDE_LENGTH + 1 < SIDE_LENGTH) call.adjncy[arc_count++] = v + 1;
        if (v >= SIDE_LENGTH) call.adjncy[arc_count++] = v - SIDE_LENGTH;
        call.xadj[v + 1] = arc_count;
    }
}

static int run_partitioner(partition_function *function) {
    memset(call.part, -1, sizeof call.part);
    return function(&call.nvtxs, &call.ncon, call.xadj, call.adjncy, call.vwgt, call.vsize, call.adjwgt, &call.nparts,
                    call.tpwgts, call.ubvec, call.options, &call.objval, call.part);
}

static idx_t compute_part_weight(idx_t part, idx_t weight_index) {
    idx_t sum = 0;
    for (idx_t v = 0; v < call.nvtxs; v++) {
        if (call.part[v] == part) sum += call.vwgt ? call.vwgt[v * call.ncon + weight_index] : 1;
    }
    return sum;
}

static idx_t count_cut_arcs(void) {
    idx_t count = 0;
    for (idx_t v = 0; v < call.nvtxs; v++) {
        for (idx_t arc = call.xadj[v]; arc < call.xadj[v + 1]; arc++) {
            if (call.part[v] != call.part[call.adjncy[arc]]) count++;
        }
    }
    return count;
}

/* Asserts that the call succeeds and gives every vertex a valid part. */
static void assert_succeeds(partition_function *function) {
    assert(run_partitioner(function) == METIS_OK);
    for (idx_t v = 0; v < call.nvtxs; v++) assert(0 <= call.part[v] && call.part[v] < call.nparts);
}

/* Asserts that the call returns an input error, and still initializes the output if its length is valid. */
static void assert_rejected(void) {
    assert(run_partitioner(METIS_PartGraphKway) == METIS_ERROR_INPUT);
    assert(call.nvtxs < 0 || call.part[VERTEX_COUNT - 1] == 0);
}

/* Asserts that a call for four parts reports its edge cut, which is low, and respects max_part_weight. */
static void assert_balanced_4_way_partition(partition_function *function, idx_t max_part_weight) {
    assert_succeeds(function);
    assert(2 * call.objval == count_cut_arcs());
    assert(call.objval <= 48);
    for (idx_t part = 0; part < 4; part++) assert(compute_part_weight(part, 0) <= max_part_weight);
}

static void set_default_options_fills_entire_array(void) {
    idx_t options[METIS_NOPTIONS] = {0};
    assert(METIS_SetDefaultOptions(options) == METIS_OK);
    for (int index = 0; index < METIS_NOPTIONS; index++) assert(options[index] == -1);
}

static void kway_with_defaults_allows_3_percent_imbalance(void) {
    set_up_grid(4, false);
    assert_balanced_4_way_partition(METIS_PartGraphKway, 103);
}

static void recursive_with_self_loops_is_exactly_balanced(void) {
    set_up_grid(4, true);
    assert_balanced_4_way_partition(METIS_PartGraphRecursive, 100);
}

static void one_based_numbering_shifts_parts(void) {
    static idx_t zero_based_parts[VERTEX_COUNT];
    set_up_grid(4, true);
    assert_succeeds(METIS_PartGraphRecursive);
    memcpy(zero_based_parts, call.part, sizeof zero_based_parts);

    for (idx_t arc = 0; arc < call.xadj[VERTEX_COUNT]; arc++) call.adjncy[arc]++;
    for (idx_t v = 0; v <= VERTEX_COUNT; v++) call.xadj[v]++;
    call.options[METIS_OPTION_NUMBERING] = 1;
    /* Options that tightcut does not read must have no effect. */
    call.options[2 /* METIS_OPTION_CTYPE */] = 12345;
    call.options[METIS_NOPTIONS - 1] = 12345;
    assert(run_partitioner(METIS_PartGraphRecursive) == METIS_OK);
    assert(call.xadj[0] == 1);
    for (idx_t v = 0; v < VERTEX_COUNT; v++) assert(call.part[v] == zero_based_parts[v] + 1);
}

static void volume_objective_reports_weighted_communication_volume(void) {
    static idx_t communication_sizes[VERTEX_COUNT];
    for (idx_t v = 0; v < VERTEX_COUNT; v++) communication_sizes[v] = 3;
    set_up_grid(2, false);
    call.vsize = communication_sizes;
    call.options[METIS_OPTION_OBJTYPE] = 1; /* METIS_OBJTYPE_VOL */
    call.options[METIS_OPTION_UFACTOR] = 0;
    assert_succeeds(METIS_PartGraphKway);
    assert(call.objval == 3 * 2 * SIDE_LENGTH);
}

static void two_vertex_weights_meet_their_targets(void) {
    static idx_t weights[2 * VERTEX_COUNT];
    for (idx_t v = 0; v < VERTEX_COUNT; v++) {
        weights[2 * v] = 1;
        weights[2 * v + 1] = v < 100 ? 1 : 0;
    }
    set_up_grid(2, false);
    call.ncon = 2;
    call.vwgt = weights;
    call.options[METIS_OPTION_NCUTS] = 2;
    call.tpwgts = (real_t[]){0.7f, 0.2f, 0.3f, 0.8f};
    call.ubvec = (real_t[]){1.05f, 1.1f};
    assert_succeeds(METIS_PartGraphKway);
    assert(compute_part_weight(0, 0) <= 294 && compute_part_weight(1, 0) <= 126);
    assert(compute_part_weight(0, 1) <= 22 && compute_part_weight(1, 1) <= 88);
}

static void connected_parts_with_rounded_targets_are_balanced(void) {
    set_up_grid(3, false);
    call.tpwgts = (real_t[]){0.333f, 0.333f, 0.333f};
    call.options[METIS_OPTION_CONTIG] = 1;
    assert_succeeds(METIS_PartGraphKway);
    for (idx_t part = 0; part < 3; part++) assert(compute_part_weight(part, 0) <= 137);
}

static void single_part_succeeds(void) {
    set_up_grid(1, false);
    assert_succeeds(METIS_PartGraphKway);
}

static void more_parts_than_vertices_succeeds(void) {
    set_up_grid(VERTEX_COUNT + 5, false);
    assert_succeeds(METIS_PartGraphKway);
}

static void graph_without_vertices_succeeds(void) {
    set_up_grid(4, false);
    call.nvtxs = 0;
    assert_succeeds(METIS_PartGraphKway);
}

static void connected_parts_without_edges_stay_balanced(void) {
    set_up_grid(4, false);
    memset(call.xadj, 0, sizeof call.xadj);
    call.options[METIS_OPTION_CONTIG] = 1;
    assert_succeeds(METIS_PartGraphKway);
    assert(call.objval == 0);
    assert(compute_part_weight(0, 0) <= 103);
}

static void zero_weights_succeed(void) {
    static idx_t zeros[MAX_ARC_COUNT];
    set_up_grid(4, false);
    call.vwgt = zeros;
    call.adjwgt = zeros;
    assert_succeeds(METIS_PartGraphKway);
}

static void overweight_vertex_is_alone_in_its_part(void) {
    static idx_t weights[VERTEX_COUNT] = {10000};
    for (idx_t v = 1; v < VERTEX_COUNT; v++) weights[v] = 1;
    set_up_grid(4, false);
    call.vwgt = weights;
    assert_succeeds(METIS_PartGraphKway);
    assert(compute_part_weight(call.part[0], 0) == 10000);
}

static void invalid_counts_are_rejected(void) {
    set_up_grid(0, false);
    assert_rejected();

    set_up_grid(2, false);
    call.nvtxs = -1;
    assert_rejected();

    set_up_grid(2, false);
    call.ncon = 0;
    assert_rejected();
}

static void invalid_csr_arrays_are_rejected(void) {
    set_up_grid(2, false);
    call.adjncy[7] = VERTEX_COUNT;
    assert_rejected();

    set_up_grid(2, false);
    call.xadj[7] = 0;
    assert_rejected();
}

static void negative_weights_are_rejected(void) {
    static idx_t weights[MAX_ARC_COUNT] = {-1};
    set_up_grid(2, false);
    call.vwgt = weights;
    assert_rejected();

    set_up_grid(2, false);
    call.adjwgt = weights;
    assert_rejected();
}

static void invalid_targets_are_rejected(void) {
    set_up_grid(2, false);
    call.tpwgts = (real_t[]){0.5f, 0.6f};
    assert_rejected();

    set_up_grid(2, false);
    call.tpwgts = (real_t[]){NAN, 0.5f};
    assert_rejected();
}

static void imbalance_factor_below_1_is_rejected(void) {
    set_up_grid(2, false);
    call.ubvec = (real_t[]){0.9f};
    assert_rejected();
}

static void invalid_numbering_is_rejected(void) {
    set_up_grid(2, false);
    call.options[METIS_OPTION_NUMBERING] = 2;
    assert_rejected();
}

static void null_metis_arguments_are_rejected(void) {
    assert(METIS_PartGraphKway(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0) == METIS_ERROR_INPUT);
    assert(METIS_SetDefaultOptions(NULL) == METIS_ERROR_INPUT);
}

enum { PATH_VERTEX_COUNT = 3 };

static tightcut_graph create_path_graph(void) {
    static const int32_t offsets[] = {0, 1, 2, 2};
    static const int32_t neighbors[] = {1, 2};
    return (tightcut_graph){.vertices = PATH_VERTEX_COUNT, .offsets = offsets, .neighbours = neighbors};
}

static int solve_graph(const tightcut_graph *graph, tightcut_options options, tightcut_result *result) {
    int32_t labels[PATH_VERTEX_COUNT];
    return tightcut_solve(graph, &options, labels, result);
}

static void solve_with_defaults_returns_lower_bound(void) {
    tightcut_graph graph = create_path_graph();
    tightcut_result result;
    assert(solve_graph(&graph, tightcut_default_options(2), &result) == TIGHTCUT_OK);
    assert(result.tightened_bound <= result.cut);
}

static void solve_with_null_result_is_rejected(void) {
    tightcut_graph graph = create_path_graph();
    assert(solve_graph(&graph, tightcut_default_options(2), NULL) == TIGHTCUT_BAD_INPUT);
}

static void solve_with_null_graph_names_argument(void) {
    tightcut_result result;
    assert(solve_graph(NULL, tightcut_default_options(2), &result) == TIGHTCUT_BAD_INPUT);
    assert(strstr(result.message, "graph"));
}

static void solve_with_unknown_objective_is_rejected(void) {
    tightcut_graph graph = create_path_graph();
    tightcut_options options = tightcut_default_options(2);
    options.objective = "best";
    tightcut_result result;
    assert(solve_graph(&graph, options, &result) == TIGHTCUT_BAD_INPUT);
    assert(isnan(result.cut));
}

static void solve_with_overweight_vertex_is_infeasible(void) {
    tightcut_graph graph = create_path_graph();
    graph.vertex_weights = (double[]){9, 1, 1};
    tightcut_options options = tightcut_default_options(2);
    options.objective = "edge-cut";
    options.balance = 0;
    tightcut_result result;
    assert(solve_graph(&graph, options, &result) == TIGHTCUT_INFEASIBLE);
}

int main(void) {
    set_default_options_fills_entire_array();
    kway_with_defaults_allows_3_percent_imbalance();
    recursive_with_self_loops_is_exactly_balanced();
    one_based_numbering_shifts_parts();
    volume_objective_reports_weighted_communication_volume();
    two_vertex_weights_meet_their_targets();
    connected_parts_with_rounded_targets_are_balanced();
    single_part_succeeds();
    more_parts_than_vertices_succeeds();
    graph_without_vertices_succeeds();
    connected_parts_without_edges_stay_balanced();
    zero_weights_succeed();
    overweight_vertex_is_alone_in_its_part();
    invalid_counts_are_rejected();
    invalid_csr_arrays_are_rejected();
    negative_weights_are_rejected();
    invalid_targets_are_rejected();
    imbalance_factor_below_1_is_rejected();
    invalid_numbering_is_rejected();
    null_metis_arguments_are_rejected();
    solve_with_defaults_returns_lower_bound();
    solve_with_null_result_is_rejected();
    solve_with_null_graph_names_argument();
    solve_with_unknown_objective_is_rejected();
    solve_with_overweight_vertex_is_infeasible();
    printf("tightcut %s: the C tests passed\n", tightcut_version());
    return 0;
}
