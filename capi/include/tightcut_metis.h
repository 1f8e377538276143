/* The three functions of METIS 5.1 that tightcut implements, for programs without metis.h. Do not include both headers.
 *
 * Define TIGHTCUT_INDEX64 or TIGHTCUT_REAL64 if the library was built with the feature index64 or real64. */

#ifndef TIGHTCUT_METIS_H
#define TIGHTCUT_METIS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef TIGHTCUT_INDEX64
typedef int64_t idx_t;
#else
typedef int32_t idx_t;
#endif
#ifdef TIGHTCUT_REAL64
typedef double real_t;
#else
typedef float real_t;
#endif

enum { METIS_OK = 1, METIS_ERROR_INPUT = -2, METIS_ERROR_MEMORY = -3, METIS_ERROR = -4 };

/* The indices of the options that are read. All other options are ignored. */
enum {
    METIS_OPTION_OBJTYPE = 1,    /* 1 to return the communication volume in objval instead of the edge cut */
    METIS_OPTION_NCUTS = 7,      /* the number of independent searches, of which the best is returned */
    METIS_OPTION_SEED = 8,       /* the random seed */
    METIS_OPTION_CONTIG = 11,    /* 1 for connected parts; k-way only */
    METIS_OPTION_UFACTOR = 16,   /* the allowed imbalance in thousandths, if ubvec is NULL */
    METIS_OPTION_NUMBERING = 17, /* 1 if the indices in xadj, adjncy and part start at 1 */
    METIS_NOPTIONS = 40          /* the length of the options array */
};

/* Sets every option to -1, which selects its default. */
int METIS_SetDefaultOptions(idx_t *options);

/* vwgt, vsize, adjwgt, tpwgts, ubvec and options may be NULL. Weight c of vertex v is at vwgt[v * ncon + c], and the
 * target of part p is at tpwgts[p * ncon + c]. If the balance constraints cannot be satisfied, the function writes the
 * most balanced partition found and returns METIS_OK. */
int METIS_PartGraphKway(idx_t *nvtxs, idx_t *ncon, idx_t *xadj, idx_t *adjncy, idx_t *vwgt, idx_t *vsize,
                        idx_t *adjwgt, idx_t *nparts, real_t *tpwgts, real_t *ubvec, idx_t *options, idx_t *objval,
                        idx_t *part);

/* The same algorithm, with a default imbalance of 0.1% instead of 3%, or of 1% if ncon is above 1. */
int METIS_PartGraphRecursive(idx_t *nvtxs, idx_t *ncon, idx_t *xadj, idx_t *adjncy, idx_t *vwgt, idx_t *vsize,
                             idx_t *adjwgt, idx_t *nparts, real_t *tpwgts, real_t *ubvec, idx_t *options,
                             idx_t *objval, idx_t *part);

#ifdef __cplusplus
}
#endif

#endif
