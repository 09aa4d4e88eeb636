// Copying what is written to small files, from which the recorder rebuilds a version that was gone before it
// could read it. A change that is not copied is still announced, so that nothing is rebuilt wrongly.

#define MAX_FOLDERS 24
#define MAX_COPIED_PATH 4095
// What a process may have copied in each second. A record counts for more than its bytes, as it costs more.
#define ALLOWANCE (4 * LIMIT_FILE_SIZE)
#define RECORD_COST 1024
#define SECOND_BITS 30
#define FICLONE 0x40049409
#define FICLONERANGE 0x4020940d

struct allowance {
    u64 second;
    s64 left;
    bool is_compiler;
};
BPF_TABLE("lru_hash", u32, struct allowance, allowances, 4096);

struct file_key {
    u64 number;
    u64 superblock;
    u64 generation;
};

// A file whose writes are not copied until it is next emptied. It is copied when it is read instead, as a
// script is by its interpreter.
struct uncopied {
    u64 changed;
    bool is_skipped;
    bool is_clone; // of a file that the recorder may have, so later writes are still copied
    bool is_announced;
    bool was_read;
};
BPF_TABLE("lru_hash", struct file_key, struct uncopied, uncopied_files, 16384);

INLINE bool spend(struct draft *draft, u64 size) {
    struct allowance *allowance = allowances.lookup(&draft->process);
    if (!allowance) {
        struct allowance fresh;
        __builtin_memset(&fresh, 0, sizeof(fresh));
        fresh.is_compiler = current_program_is(NAME_COMPILER);
        allowance = allowances.lookup_or_try_init(&draft->process, &fresh);
    }
    if (!allowance || allowance->is_compiler)
        return false;
    u64 second = draft->copy.ts >> SECOND_BITS;
    if (allowance->second != second) {
        allowance->second = second;
        allowance->left = ALLOWANCE;
    }
    allowance->left -= size + RECORD_COST;
    return allowance->left >= 0;
}

INLINE bool in_skipped_folder(struct draft *draft) {
    draft->dentry = READ64(path, dentry, draft->file + OFFSET(file, f_path));
    LOOP for (int depth = 0; depth < MAX_FOLDERS; depth++) {
        u64 child = FRESH(u64, draft->dentry);
        u64 folder = READ64(dentry, d_parent, child);
        if (folder == child)
            break;
        struct short_name name = {};
        u64 text = READ64(qstr, name, folder + OFFSET(dentry, d_name));
        bpf_probe_read_kernel_str(&name, sizeof(name), (void *)text);
        if (name_is(&name, NAME_SKIPPED_FOLDER))
            return true;
        FRESH(u64, draft->dentry) = folder;
    }
    return false;
}

INLINE u64 size_of(u64 file) {
    return READ64(inode, i_size, READ64(file, f_inode, file));
}

// The file whose whole contents this call has given to the draft's file, or 0.
INLINE u64 whole_source(struct draft *draft) {
    if (!draft->call.second_fd)
        return 0;
    if (draft->call.handler == HANDLER_COPY)
        return (u32)ARGUMENT(draft, value) == FICLONE ? file_of(ARGUMENT(draft, second_fd)) : 0;
    u64 source = file_of(ARGUMENT(draft, fd));
    return size_of(source) == draft->size && draft->copy.file_size == draft->size ? source : 0;
}

// Only the disk has a change that is not copied, and a container's can go at any time.
INLINE void ask_for_reading(void) {
    if (has_foreign_root() && !current_program_is(NAME_COMPILER))
        ask_for_tick();
}

// These three return the action for the call.

INLINE u8 choose_for_read(struct draft *draft, struct uncopied *known) {
    if (known->is_skipped || known->was_read || draft->copy.file_size > LIMIT_FILE_SIZE ||
        !spend(draft, draft->size))
        return ACTION_NONE;
    draft->copy.since = known->changed;
    known->is_announced = false;
    known->was_read = draft->copy.offset + draft->size >= draft->copy.file_size;
    return ACTION_READ;
}

INLINE u8 choose_for_uncopied(struct draft *draft, struct uncopied *known) {
    // A version begins with an event, so each one that has such a write also has word of it.
    bool announce = !known->is_announced || !draft->summed;
    if (announce && !known->is_skipped)
        ask_for_reading();
    known->is_announced = true;
    return announce ? ACTION_UNKNOWN : ACTION_NONE;
}

INLINE u8 choose_for_change(struct draft *draft, struct file_key *key) {
    struct uncopied fresh;
    __builtin_memset(&fresh, 0, sizeof(fresh));
    FRESH(bool, draft->more) = in_skipped_folder(draft);
    fresh.is_skipped = FRESH(bool, draft->more);
    u8 action = ACTION_UNKNOWN;
    if (!fresh.is_skipped && draft->copy.file_size <= LIMIT_FILE_SIZE && spend(draft, draft->size)) {
        if (draft->call.handler == HANDLER_OPEN)
            return ACTION_EMPTY;
        if (draft->call.buffer)
            return ACTION_WRITE;
        // The recorder may look for the source on its own disk.
        if (whole_source(draft) && !has_foreign_root())
            action = ACTION_CLONE;
    }
    if (!fresh.is_skipped)
        ask_for_reading();
    fresh.changed = draft->copy.ts;
    fresh.is_clone = action == ACTION_CLONE;
    fresh.is_announced = true;
    uncopied_files.update(key, &fresh);
    return action;
}

// Follows a call that emptied, wrote or read a regular file, and handles the calls that change one unseen.
int on_copy(struct bpf_raw_tracepoint_args *context) {
    struct draft *draft = get_draft(DRAFT_FOR_SYSCALL);
    struct settings *config = get_settings();
    if (!draft || !config || !config->copy_files || draft->result < 0)
        return 0;
    if (draft->call.handler == HANDLER_COPY) {
        u32 request = ARGUMENT(draft, value);
        if (draft->call.value && request != FICLONE && request != FICLONERANGE)
            return 0;
        draft->record.ts = bpf_ktime_get_boot_ns();
        draft->file = file_of(ARGUMENT(draft, fd));
        draft->size = draft->summed = 0;
        identify(draft->file, &draft->identity);
    }
    struct file_key key = {draft->identity.number, draft->identity.superblock, draft->identity.generation};
    if (draft->call.handler == HANDLER_OPEN)
        uncopied_files.delete(&key);
    struct uncopied *known = uncopied_files.lookup(&key);
    bool is_read = draft->call.kind == KIND_READ && !draft->call.second_fd;
    if (is_read && !known)
        return 0;
    if (!READ32(inode, i_nlink, READ64(file, f_inode, draft->file)))
        return 0;

    struct copy *copy = &draft->copy; // its time is that of the call's own record, which was here
    s64 given = draft->call.second_value ? ARGUMENT(draft, second_value) : -1;
    copy->offset = given >= 0 ? given : READ64(file, f_pos, draft->file) - draft->size;
    copy->process = draft->process;
    copy->file_size = size_of(draft->file);
    if (known && !is_read) {
        known->changed = copy->ts;
        known->was_read = false;
    }
    if (known && is_read)
        copy->action = choose_for_read(draft, known);
    else if (known && !known->is_clone)
        copy->action = choose_for_uncopied(draft, known);
    else
        copy->action = choose_for_change(draft, &key);
    if (copy->action != ACTION_NONE)
        handlers.call(context, HANDLER_SEND_COPY);
    return 0;
}

INLINE bool emit_pieces(struct draft *draft) {
    struct cursor *cursor = &draft->cursor;
    cursor->head.offset = draft->copy.offset;
    cursor->left = draft->size;
    LOOP for (int round = 0; round < MAX_PIECES && FRESH(u64, cursor->left); round++) {
        u64 size = contiguous_size(cursor);
        if (!size)
            continue;
        size = piece_size(cursor, size);
        u64 start = FRESH(u32, draft->used) & MAX_COPIED_PATH;
        if (read_user(draft->bytes + start, size, (void *)cursor->address))
            return false;
        draft->copy.offset = cursor->head.offset;
        advance(cursor, size);
        draft->copy.left = cursor->left;
        if (copies.ringbuf_output(&draft->copy, start + size, BPF_RB_NO_WAKEUP))
            return false;
    }
    return !FRESH(u64, cursor->left);
}

// A program of its own, so that the verifier checks its loops once and not for each way to an action.
int on_send_copy(struct bpf_raw_tracepoint_args *context) {
    struct draft *draft = get_draft(DRAFT_FOR_SYSCALL);
    if (!draft)
        return 0;
    struct copy *copy = &draft->copy;
    draft->used = sizeof(*copy);
    FRESH(bool, draft->more) = append_path(draft, draft->file + OFFSET(file, f_path));
    if (!FRESH(bool, draft->more) || draft->used > MAX_COPIED_PATH)
        return 0;
    if (copy->action == ACTION_WRITE || copy->action == ACTION_READ) {
        if (emit_pieces(draft))
            return 0;
        copy->action = ACTION_UNKNOWN;
    } else if (copy->action == ACTION_CLONE) {
        FRESH(u64, draft->file) = whole_source(draft);
        if (!append_path(draft, FRESH(u64, draft->file) + OFFSET(file, f_path)))
            copy->action = ACTION_UNKNOWN;
    }
    if (copies.ringbuf_output(&draft->copy, draft_size(draft), BPF_RB_NO_WAKEUP))
        COUNT_LOST(copies);
    return 0;
}
