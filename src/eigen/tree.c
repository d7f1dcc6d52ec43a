#include "tree.h"

/* Singular values under this share of the largest are found again by bisection. */
#define SMALL_SHARE 0x1p-22
#define ANY_SHARE 2

/* LAPACK gives a positive matrix negative leading singular vectors, unless the matrix is wide, but
 * not so wide that the driver starts with an LQ factorisation. */
static int8_t leading_sign(const struct lapack_call *call) {
    bool is_complex = type_sizes[call->type].parts == 2;
    int64_t least_for_lq = call->operation != LAPACK_GESDD ? call->m * 8 / 5
                           : is_complex                    ? call->m * 17 / 9
                                                           : call->m * 11 / 6;
    return call->m < call->n && call->n < least_for_lq ? 1 : -1;
}

struct tree arena_tree(struct arena *arena, const struct lapack_call *call, struct matrix bands,
                       const bool wanted[2]) {
    enum element_type type = call->type;
    bool singular = is_svd(call);
    int64_t order = bands.rows + singular, word = sizeof(int32_t);
    struct tree tree = {
        {.bands = {bands.address, address_of(bands, 0, 1)},
         .order = (int32_t)order,
         .singular = singular,
         .is_double = real_type(type) == TYPE_D,
         .first_sign = leading_sign(call)},
        .refines_tails = keeps_small_components(call),
        .keeps_zeros = call->operation == LAPACK_SYEVD ||
                       (call->operation == LAPACK_SYEVR && call->spectrum.subset == SUBSET_ALL)};
    struct merge_args *merge = &tree.merge;
    merge->pairs = arena_bytes(arena, order * (int64_t)sizeof(struct eigenpair));
    merge->merged = arena_bytes(arena, order * (int64_t)sizeof(struct eigenpair));
    merge->entries = arena_bytes(arena, order * (int64_t)sizeof(struct merge_entry));
    merge->poles = arena_bytes(arena, order * (int64_t)sizeof(struct merge_pole));
    merge->sorted = arena_bytes(arena, order * word);
    merge->counts = arena_bytes(arena, order * word);
    merge->ranks = arena_bytes(arena, order * word);
    for (int side = LEFT; side <= RIGHT; side++) {
        if (!wanted[side])
            continue;
        struct tree_side *vectors = &tree.sides[side];
        vectors->children = arena_matrix(arena, real_type(type), order, order);
        vectors->turn = arena_like(arena, vectors->children);
        vectors->spare = arena_like(arena, vectors->children);
        merge->turns[side] = vectors->turn.address;
        merge->ld = (int32_t)vectors->turn.ld;
    }
    tree.values = tree.own_values = arena_matrix(arena, TYPE_D, bands.rows, 1);
    tree.ordered_values = arena_like(arena, tree.values);
    tree.columns = arena_bytes(arena, order * word);
    return tree;
}

static void launch_threads(struct matrix_stream *stream, enum kernel kernel, int64_t threads,
                           int64_t times, const void *args) {
    struct launch launch = launch_of(kernel, ceil_div(threads, MERGE_THREADS), times, args);
    matrix_launch(stream, &launch);
}

static struct range node_of(const struct merge_args *merge, int32_t level, int32_t node) {
    return between(node_begin(merge->order, level, node),
                   node_begin(merge->order, level, node + 1));
}

/* The spare takes these columns of a node's vectors. */
static void combine_node(struct matrix_stream *stream, const struct merge_args *merge,
                         const struct tree_side *side, int32_t node, struct range cols) {
    for (int32_t child = 2 * node; child < 2 * node + 2; child++) {
        struct range rows = node_of(merge, merge->level + 1, child);
        matrix_multiply(stream, 1, block_of(side->children, rows, rows),
                        block_of(side->turn, rows, cols), 0, block_of(side->spare, rows, cols));
    }
}

static void combine_level(struct matrix_stream *stream, const struct merge_args *merge,
                          struct tree_side *side) {
    int32_t nodes = 1 << merge->level;
    int64_t size = ceil_div(merge->order, nodes);
    struct combine_args args = {side->children.address, side->turn.address,
                                side->spare.address,    merge->ld,
                                merge->order,           merge->level};
    if (size <= tuning.small_node)
        launch_threads(stream, KERNEL_combine_s + merge->is_double, merge->order,
                       ceil_div(size, COMBINE_COLUMNS), &args);
    for (int32_t node = 0; size > tuning.small_node && node < nodes; node++)
        combine_node(stream, merge, side, node, node_of(merge, merge->level, node));
    side->spare.address = args.children;
    side->children.address = args.product;
}

static void adopt_pairs(struct merge_args *merge) {
    device_address older = merge->pairs;
    merge->pairs = merge->merged;
    merge->merged = older;
}

static void merge_level(struct matrix_stream *stream, struct merge_args *merge) {
    int64_t order = merge->order;
    launch_threads(stream, KERNEL_merge_sort, order, 1, merge);
    launch_threads(stream, KERNEL_merge_deflate, (int64_t)WARP << merge->level, 1, merge);
    launch_threads(stream, KERNEL_merge_roots, WARP * order, 1, merge);
    launch_threads(stream, KERNEL_merge_ranks, WARP * order, 1, merge);
    launch_threads(stream, KERNEL_merge_vectors, WARP * order, 1, merge);
    adopt_pairs(merge);
}

/* Only then can the reduction have kept more than an accuracy relative to the norm. */
static bool has_structure(const struct tree *tree) {
    return tree->survey->is_narrow || tree->survey->is_graded;
}

static void collect_values(struct matrix_stream *stream, const struct tree *tree) {
    const struct merge_args *merge = &tree->merge;
    int64_t count = tree->values.rows, step = sizeof(struct eigenpair) / sizeof(double);
    struct refine_args args = {
        .bands = {merge->bands[0], merge->bands[1]},
        .pairs = merge->pairs,
        .values = tree->values.address,
        .firsts = tree->survey->blocks > 1 ? tree->survey->device_firsts : 0,
        .share = has_structure(tree) ? ANY_SHARE : SMALL_SHARE,
        .count = (int32_t)count,
    };
    if (merge->singular)
        launch_threads(stream, KERNEL_refine_values, WARP * count, 1, &args);
    else
        matrix_copy(stream, transposed((struct matrix){merge->pairs, 1, count, step, TYPE_D}),
                    tree->values);
}

void tree_solve(struct matrix_stream *stream, struct tree *tree, const struct survey *survey) {
    struct merge_args *merge = &tree->merge;
    tree->survey = survey;
    launch_threads(stream, KERNEL_merge_leaves, merge->order, 1, merge);
    adopt_pairs(merge);
    for (int side = LEFT; side <= RIGHT; side++) {
        struct matrix leaves = tree->sides[side].children;
        if (!is_empty(leaves))
            matrix_fill(
                stream, 1, 1,
                (struct matrix){leaves.address, 1, leaves.cols, leaves.ld + 1, leaves.type});
    }

    int32_t levels = 1;
    while (1 << levels < merge->order)
        levels++;
    for (merge->level = levels - 1;; merge->level--) {
        merge_level(stream, merge);
        if (merge->level == 0)
            break;
        for (int side = LEFT; side <= RIGHT; side++)
            if (merge->turns[side])
                combine_level(stream, merge, &tree->sides[side]);
    }
    collect_values(stream, tree);
}

/* Beyond three diagonals, the reflectors turn a tiny last component into noise. For all vectors,
 * syevd and syevr have exact zeros for many of those, and so does divide and conquer. */
static bool refines_bottom(const struct tree *tree) {
    const struct survey *survey = tree->survey;
    return survey->is_graded ||
           (survey->is_narrow && (survey->bandwidth <= 1 || !tree->keeps_zeros));
}

/* The reflectors of a full matrix leave only the first component as it is. */
static void refine_tails(struct matrix_stream *stream, const struct tree *tree, int side,
                         struct matrix vectors, int64_t first_value) {
    const struct merge_args *merge = &tree->merge;
    struct tail_args args = {
        .vectors = real_parts(vectors),
        .bands = {merge->bands[0], merge->bands[1]},
        .values = address_of(tree->own_values, first_value, 0),
        .rows = (int32_t)vectors.rows,
        .cols = (int32_t)vectors.cols,
        .singular = merge->singular,
        .is_left = side == LEFT,
        .first_only = !has_structure(tree),
    };
    if (has_structure(tree) && !merge->singular && merge->is_double) {
        args.corrections = merge->poles; /* which the merges have finished with */
        launch_threads(stream, KERNEL_correct_values, WARP * vectors.cols, 1, &args);
    }
    if (has_structure(tree) || (tree->refines_tails && side == RIGHT))
        launch_threads(stream, KERNEL_refine_tails, vectors.cols, 1 + refines_bottom(tree), &args);
}

struct real_vectors tree_vectors(struct matrix_stream *stream, const struct tree *tree, int side,
                                 struct range which) {
    const struct merge_args *merge = &tree->merge;
    struct column_lists lists = {0};
    if (tree->survey->blocks > 1) {
        lists.sources = tree->columns + (uint64_t)which.begin * sizeof(int32_t);
        which = up_to(tree->values.rows);
    }
    struct range cols =
        merge->singular ? between(merge->order - which.end, merge->order - which.begin) : which;
    combine_node(stream, merge, &tree->sides[side], 0, cols);
    struct matrix vectors = block_of(tree->sides[side].spare, up_to(tree->values.rows), cols);
    if (merge->singular)
        vectors = reversed(vectors);
    refine_tails(stream, tree, side, vectors, which.begin);
    return (struct real_vectors){vectors, lists};
}
