// Opening files, and the calls that change them by name.

#define O_ACCMODE 3
#define O_WRONLY 1
#define O_TRUNC 01000
#define O_PATH 010000000
#define O_TMPFILE 020000000
#define FMODE_CREATED 0x100000
#define AT_SYMLINK_NOFOLLOW 0x100
#define AT_REMOVEDIR 0x200
#define PROT_WRITE 2
#define MAP_SHARED 1
#define MAP_ANONYMOUS 0x20

#define MARK_PREFIX "/dev/null/agentscope/mark/"

INLINE u64 directory_argument(struct draft *draft, u8 position) {
    return position ? draft->arguments[position & 7] : AT_FDCWD;
}

INLINE u64 open_flags(struct draft *draft) {
    if (!draft->call.flags)
        return O_WRONLY | O_TRUNC; // creat
    u64 flags = ARGUMENT(draft, flags);
    return draft->call.shape == SHAPE_POINTER ? PEEK_USER(u64, flags) : flags;
}

int on_open(struct bpf_raw_tracepoint_args *context) {
    struct draft *draft = get_draft(DRAFT_FOR_SYSCALL);
    if (!draft)
        return 0;
    struct record *record = begin_record(draft, KIND_OPEN);
    const char *text = (const char *)(record + 1);
    u64 flags = open_flags(draft);
    record->access = flags & O_PATH ? ACCESS_NONE : (flags + 1) & O_ACCMODE;

    u64 file = draft->result < 0 ? 0 : file_of(draft->result);
    if (!file) {
        // It failed, or another thread has closed it already.
        append_name(draft, directory_argument(draft, draft->call.fd), ARGUMENT(draft, name));
        if (record->error == ENOTDIR && STARTS_WITH(text, MARK_PREFIX)) {
            record->kind = KIND_MARK;
            next_phase();
            emit_control(record, draft_size(draft));
        } else {
            emit_event(record, draft_size(draft));
        }
        return 0;
    }

    identify(file, &draft->identity);
    describe(record, &draft->identity);
    if ((READ32(file, f_mode, file) & FMODE_CREATED) || (flags & (O_TMPFILE | O_PATH)) == O_TMPFILE)
        record->kind = KIND_CREATE;
    else if ((flags & (O_TRUNC | O_PATH)) == O_TRUNC && record->type == TYPE_FILE)
        record->kind = KIND_TRUNCATE;
    append_file(draft, file);
    emit_event(record, draft_size(draft));
    if (STARTS_WITH(text + 1, "libssl")) {
        note_tls_user(draft->process);
        alert_tls(bpf_get_current_task(), record, draft_size(draft));
    }
    if (record->kind != KIND_OPEN) {
        draft->file = file;
        draft->size = 0;
        handlers.call(context, HANDLER_COPY);
    }
    return 0;
}

INLINE bool maps_file_for_writing(struct draft *draft) {
    u64 protection = ARGUMENT(draft, value);
    return draft->result >= 0 && (protection & PROT_WRITE) &&
           (ARGUMENT(draft, flags) & (MAP_SHARED | MAP_ANONYMOUS)) == MAP_SHARED;
}

// Git moves a ref by renaming its lock file, as it also does with the index.
INLINE bool names_ref_lock(struct draft *draft) {
    u64 name = ARGUMENT(draft, name);
    long size = read_user_string(draft_end(draft), PATH_MAX, (void *)name);
    u64 ending = PEEK_USER(u64, name + size - sizeof("dex.lock"));
    return ending >> 24 == WORD("dex.lock") >> 24 && ending != WORD("dex.lock");
}

// Delete, rename, chmod and the like. Most leave no descriptor to follow.
int on_named(struct bpf_raw_tracepoint_args *context) {
    struct draft *draft = get_draft(DRAFT_FOR_SYSCALL);
    if (!draft)
        return 0;
    u8 kind = draft->call.kind;
    if (kind == KIND_MAP_WRITE && !maps_file_for_writing(draft))
        return 0;
    if (kind == KIND_FAILED_EXEC && draft->result >= 0)
        return 0;

    struct record *record = begin_record(draft, kind);
    if (kind == KIND_DELETE && (ARGUMENT(draft, flags) & AT_REMOVEDIR))
        record->kind = KIND_RMDIR;
    if (kind == KIND_CHOWN && (ARGUMENT(draft, flags) & AT_SYMLINK_NOFOLLOW))
        record->kind = KIND_LCHOWN;
    if (kind == KIND_RENAME)
        next_phase(); // later bytes belong to the new name
    record->value = ARGUMENT(draft, value);
    record->second_value = ARGUMENT(draft, second_value);
    record->foreign_root = has_foreign_root();
    u64 file = draft->call.name ? 0 : file_of(ARGUMENT(draft, fd));
    if (file) {
        struct identity identity;
        identify(file, &identity);
        describe(record, &identity);
    }
    append_name(draft, directory_argument(draft, draft->call.fd), ARGUMENT(draft, name));
    if (draft->call.second_name)
        append_name(draft, directory_argument(draft, draft->call.second_fd), ARGUMENT(draft, second_name));
    // A search along PATH fails many times for each program: too often for the control ring.
    if (kind == KIND_FAILED_EXEC)
        emit_event(record, draft_size(draft));
    else
        emit_control(record, draft_size(draft));
    if (record->kind == KIND_RENAME && names_ref_lock(draft))
        ask_for_tick();
    return 0;
}
