// The end of what each program prints. It stays in the kernel until the program is over, so that printing
// much costs a copy and no more. The recorder keeps it only for test runners, linters and compilers.

#define NULL_DEVICE (1 << 20 | 3)

// What descriptors 1 and 2 were at the exec. A program may move them: pytest prints through a duplicate,
// and puts files of its own in their place.
struct printer {
    u64 files[2];
    u64 inodes[2];
    u64 printed;
};
BPF_TABLE("lru_hash", u32, struct printer, printers, 8192);

// The last piece is never used, but the verifier cannot know that.
struct tail {
    struct output output;
    char bytes[LIMIT_OUTPUT_SIZE + PIECE_SIZE];
};
BPF_HASH(tails, u32, struct tail, 256);
BPF_ARRAY(blank_tail, struct tail, 1);

// Opening a terminal or /dev/stdout again leads to the same reader. Opening /dev/null again means nothing.
INLINE u64 shared_inode(u64 file) {
    u64 inode = READ64(file, f_inode, file);
    return READ32(inode, i_rdev, inode) == NULL_DEVICE ? 0 : inode;
}

INLINE void begin_output(u32 process) {
    if (current_program_is(NAME_UTILITY))
        return;
    struct printer printer = {};
    printer.files[0] = file_of(1);
    printer.files[1] = file_of(2);
    printer.inodes[0] = shared_inode(printer.files[0]);
    printer.inodes[1] = shared_inode(printer.files[1]);
    printers.update(&process, &printer);
}

INLINE void end_output(u32 process) {
    struct printer *printer = printers.lookup(&process);
    struct tail *tail = tails.lookup(&process);
    if (printer && printer->printed && !tail) // every buffer was in use
        COUNT_LOST(outputs);
    printers.delete(&process);
    if (!tail)
        return;
    u64 size = tail->output.printed;
    OPAQUE(size);
    if (size > LIMIT_OUTPUT_SIZE)
        size = LIMIT_OUTPUT_SIZE;
    if (outputs.ringbuf_output(tail, sizeof(tail->output) + size, BPF_RB_NO_WAKEUP))
        COUNT_LOST(outputs);
    tails.delete(&process);
}

INLINE struct tail *get_tail(u32 process, u64 printed) {
    struct tail *tail = tails.lookup(&process);
    if (tail)
        return tail;
    u32 zero = 0;
    struct tail *blank = blank_tail.lookup(&zero);
    if (!blank)
        return NULL;
    tails.insert(&process, blank);
    tail = tails.lookup(&process);
    if (tail) {
        tail->output.process = process;
        tail->output.uncopied = printed;
    }
    return tail;
}

INLINE void copy_output(struct cursor *cursor, struct tail *tail) {
    LOOP for (int round = 0; round < MAX_PIECES && FRESH(u64, cursor->left); round++) {
        u64 size = contiguous_size(cursor);
        if (cursor->left > LIMIT_OUTPUT_SIZE) {
            size = MIN(size, cursor->left - LIMIT_OUTPUT_SIZE);
        } else if (size) {
            u64 at = cursor->head.offset & (LIMIT_OUTPUT_SIZE - 1);
            size = piece_size(cursor, MIN(size, LIMIT_OUTPUT_SIZE - at));
            if (read_user(tail->bytes + at, size, (void *)cursor->address))
                return;
        }
        advance(cursor, size);
    }
}

INLINE void note_output(struct draft *draft) {
    struct printer *printer = printers.lookup(&draft->process);
    if (!printer)
        return;
    if (draft->file != printer->files[0] && draft->file != printer->files[1]) {
        u64 inode = READ64(file, f_inode, draft->file);
        if (inode != printer->inodes[0] && inode != printer->inodes[1])
            return;
    }
    // The place is taken before the copy, so that two threads' writes do not land on each other.
    u64 printed = printer->printed;
    __sync_fetch_and_add(&printer->printed, draft->size);
    struct tail *tail = get_tail(draft->process, printed);
    if (!tail)
        return;
    draft->copying = draft->cursor;
    draft->copying.head.offset = printed;
    draft->copying.left = draft->size;
    copy_output(&draft->copying, tail);
    tail->output.ts = draft->record.ts;
    tail->output.printed = printer->printed;
    if (FRESH(u64, draft->copying.left))
        tail->output.uncopied = printer->printed;
}

// Follows on_transfer, for a write.
int on_output(struct bpf_raw_tracepoint_args *context) {
    struct draft *draft = get_draft(DRAFT_FOR_SYSCALL);
    if (!draft)
        return 0;
    if (!draft->call.second_fd)
        note_output(draft);
    if (draft->identity.type == TYPE_FILE)
        handlers.call(context, HANDLER_COPY);
    else if (is_on_unix_socket(draft))
        handlers.call(context, HANDLER_ENGINE);
    return 0;
}
