/* tightcut: balanced graph cuts with proved lower bounds.
 *
 * The library has no global state and retains no pointer after a call. All functions are thread-safe. */

#ifndef TIGHTCUT_H
#define TIGHTCUT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The return codes of tightcut_solve. */
enum {
    TIGHTCUT_OK = 1,
    /* An argument is invalid. */
    TIGHTCUT_BAD_INPUT = -2,
    /* The memory or the threads for the call cannot be allocated. */
    TIGHTCUT_NO_MEMORY = -3,
    /* Any other error, such as an internal one. */
    TIGHTCUT_FAILED = -4,
    /* The constraints cannot be satisfied, or no partition was found that satisfies them. */
    TIGHTCUT_INFEASIBLE = -5
};

/* An undirected graph in compressed sparse row (CSR) format, with indices from 0. An edge may be listed at one endpoint
 * or at both. Only modularity counts self-loops: a self-loop of weight w adds 2w to the degree of its vertex. */
typedef struct {
    int32_t vertices;             /* the number of vertices */
    const int32_t *offsets;       /* vertices + 1 non-decreasing indices into neighbours */
    const int32_t *neighbours;    /* those of vertex v are at indices offsets[v] to offsets[v + 1] - 1 */
    const double *edge_weights;   /* one for each entry of neighbours, or NULL for unit weights */
    const double *vertex_weights; /* weight c of vertex v is at v * weights_per_vertex + c; NULL for unit weights */
    int32_t weights_per_vertex;   /* the number of weights of each vertex; 0 is treated as 1 */
} tightcut_graph;

/* Initialize this with tightcut_default_options. Each string is a value of the command's option with the same name, or
 * NULL for the default. */
typedef struct {
    int32_t k;             /* the number of clusters, or 0 to select it automatically */
    const char *objective; /* "ncut", "ratio", "cheeger", "edge-cut", "modularity", ... */
    const char *effort;    /* "fast", "default" or "strong" */
    const char *bound;     /* "tight", "spectral" or "none" */
    double balance;        /* the imbalance: 0.03 allows 1.03 * ceil(total / k) of each weight; -1 for no limit */
    const double *targets; /* k fractions of the total weight, or NULL for equal parts; must be NULL if k is 0 */
    const int32_t *fixed;  /* the fixed cluster of each vertex, with -1 for a free vertex; or NULL */
    int32_t connected;     /* nonzero if each cluster must be connected */
    int32_t threads;       /* the maximum number of threads, or 0 for all cores; results do not depend on it */
    uint64_t seed;         /* the random seed */
    double gap;            /* stop once 1 - bound / cut is at most this value */
    double time_limit;     /* in seconds, or 0 for no limit */
} tightcut_options;

typedef struct {
    double cut;                   /* the value of the objective */
    double spectral_bound;        /* a lower bound on the cut of any feasible partition; NaN if not requested */
    double tightened_bound;       /* a lower bound that is at least spectral_bound; NaN if not requested */
    double edge_cut;              /* the total weight of the edges between clusters */
    int64_t communication_volume; /* the sum over all vertices of the number of other clusters among their neighbours */
    int32_t k;                    /* the number of clusters */
    char message[512];            /* the error message, or on success the notes, one per line */
} tightcut_result;

/* Returns the default options for k clusters. */
tightcut_options tightcut_default_options(int32_t k);

/* Writes the cluster of each vertex to labels, and returns one of the codes above. The labels satisfy the constraints
 * exactly. If the objective uses degrees as masses, a vertex without edges gets the label -1, unless it is fixed or
 * there is a balance constraint. */
int tightcut_solve(const tightcut_graph *graph, const tightcut_options *options, int32_t *labels,
                   tightcut_result *result);

/* Returns the version of the library, as a static string. */
const char *tightcut_version(void);

#ifdef __cplusplus
}
#endif

#endif
