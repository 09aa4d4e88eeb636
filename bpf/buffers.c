// Walking the buffers of a read or write, and the names that say which are not worth copying.

#define PIECE_SIZE 16384
#define MAX_PIECES 96

// The bytes that are left at the cursor's address, which moves to the next iovec when there are none.
INLINE u64 contiguous_size(struct cursor *cursor) {
    const int iovec_size = 2 * sizeof(u64);
    if (!FRESH(u64, cursor->left_at_address)) {
        read_user(&cursor->address, iovec_size, (void *)cursor->next_iovec);
        cursor->next_iovec += iovec_size;
    }
    FRESH(u64, cursor->contiguous) = MIN(cursor->left, cursor->left_at_address);
    return FRESH(u64, cursor->contiguous);
}

// At most a piece of `size`, which is not 0. The mask is for the verifier.
INLINE u64 piece_size(struct cursor *cursor, u64 size) {
    FRESH(u32, cursor->head.size) = MIN(size, PIECE_SIZE);
    return ((FRESH(u32, cursor->head.size) - 1) & (PIECE_SIZE - 1)) + 1;
}

INLINE void advance(struct cursor *cursor, u64 size) {
    cursor->head.offset += size;
    cursor->address += size;
    cursor->left_at_address -= size;
    cursor->left -= size;
}

struct short_name {
    char text[16];
};
// The bits of `enum name` for each name, which the collector fills in from agentscope/knowledge/capture.py.
BPF_HASH(known_names, struct short_name, u8, 512);

INLINE bool name_is(struct short_name *name, u8 bit) {
    u8 *bits = known_names.lookup(name);
    return bits && (*bits & bit);
}

INLINE bool current_program_is(u8 bit) {
    struct short_name name = {};
    bpf_get_current_comm(&name, sizeof(name));
    return name_is(&name, bit);
}
