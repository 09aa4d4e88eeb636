// Reads and writes. The first on a target in each window of time is a record; the rest only add to a total.

#define MSG_PEEK 2
#define MSG_ERRQUEUE 0x2000
#define FMODE_READ 1
#define FMODE_WRITE 2
#define DNS_PORT 53
#define MAX_MESSAGES 1024
#define MAX_PASSES 28  // the kernel allows 33 tail calls
#define WINDOW_BITS 24 // of nanoseconds: 17 ms

// The collector empties one of these while the other is in use.
BPF_HASH(totals_0, struct total_key, struct total, 8192);
BPF_HASH(totals_1, struct total_key, struct total, 8192);

struct user_message {
    u64 name;
    u32 name_size;
    u64 iovecs;
    u64 iovec_count;
    u64 control;
    u64 control_size;
    u32 flags;
    u32 padding;
    u32 size; // only in an mmsghdr
};

// One buffer's worth of a call. `sendfile` makes two, and `sendmmsg` one for each message.
struct transfer {
    u64 descriptor;
    u64 address;
    u32 address_size;
    bool sent;
    bool more;
};

INLINE void sum_remaining_messages(struct draft *draft, u64 messages) {
    LOOP for (int at = MAX_PASSES + 1; at < MAX_MESSAGES && at < draft->result; at++) {
        u64 message = messages + at * sizeof(struct user_message);
        draft->size += PEEK_USER(u32, message + __builtin_offsetof(struct user_message, size));
    }
}

// Fills in `transfer`, the draft's size, and where the draft's cursor would find the bytes.
INLINE void locate_transfer(struct draft *draft, struct transfer *transfer) {
    struct cursor *cursor = &draft->cursor;
    u64 buffer = ARGUMENT(draft, buffer);
    *transfer = (struct transfer){.descriptor = ARGUMENT(draft, fd), .sent = draft->call.kind == KIND_WRITE};
    draft->size = draft->result;
    cursor->address = cursor->left_at_address = cursor->next_iovec = 0;

    if (draft->call.second_fd) {
        transfer->more = draft->pass == 0;
        transfer->sent = draft->pass != 0;
        if (transfer->sent)
            transfer->descriptor = ARGUMENT(draft, second_fd);
    } else if (draft->call.shape == SHAPE_FLAT) {
        cursor->address = buffer;
        cursor->left_at_address = draft->size;
        transfer->address = ARGUMENT(draft, address);
        if (transfer->address)
            transfer->address_size =
                transfer->sent ? ARGUMENT(draft, value) : PEEK_USER(u32, ARGUMENT(draft, value));
    } else if (draft->call.shape == SHAPE_IOVEC) {
        cursor->next_iovec = buffer;
    } else {
        u64 at = buffer + draft->pass * sizeof(struct user_message);
        transfer->address = PEEK_USER(u64, at);
        transfer->address_size = PEEK_USER(u32, at + __builtin_offsetof(struct user_message, name_size));
        cursor->next_iovec = PEEK_USER(u64, at + __builtin_offsetof(struct user_message, iovecs));
        if (draft->call.shape == SHAPE_MMSGHDR) {
            draft->size = PEEK_USER(u32, at + __builtin_offsetof(struct user_message, size));
            transfer->more = draft->pass + 1 < draft->result && draft->pass < MAX_PASSES;
            if (draft->pass == MAX_PASSES)
                sum_remaining_messages(draft, buffer);
        }
    }
}

INLINE bool add_to_total(struct draft *draft, struct total_key *key, u32 in_use) {
    u64 now = bpf_ktime_get_boot_ns();
    key->window = now >> WINDOW_BITS;
    struct total *total = in_use ? totals_1.lookup(key) : totals_0.lookup(key);
    if (!total)
        return false;
    __sync_fetch_and_add(&total->size, draft->size);
    total->last_ts = draft->record.ts = now;
    return true;
}

// If the record is lost or the map is full, the next call simply gets a record too.
INLINE void emit_transfer(struct draft *draft, struct total_key *key, struct settings *config, u32 in_use) {
    struct total total = {.ticket = ++draft->tickets * config->cpus + bpf_get_smp_processor_id()};
    draft->record.value = draft->size;
    draft->record.second_value = total.ticket;
    if (!emit_event(&draft->record, draft_size(draft)))
        return;
    if (in_use)
        totals_1.insert(key, &total);
    else
        totals_0.insert(key, &total);
}

INLINE u64 first_buffer(struct cursor *cursor) {
    return cursor->left_at_address ? cursor->address : PEEK_USER(u64, cursor->next_iovec);
}

INLINE void copy_greeting(struct draft *draft, const char *start) {
    struct cursor *cursor = &draft->cursor;
    u64 size = cursor->left_at_address ? draft->size : PEEK_USER(u64, cursor->next_iovec + sizeof(u64));
    size = size < draft->size ? size : draft->size;
    cursor->head.size = size < GREETING_SIZE ? size : GREETING_SIZE;
    cursor->head.channel = CHANNEL_GREETING;
    if (size && !copy_piece(&cursor->head, first_buffer(cursor), GREETING_SIZE))
        COUNT_LOST(payloads);
    if (STARTS_WITH(start, "\x16\x03")) {
        struct {
            struct record record;
            char comm[16];
        } hello = {{.ts = cursor->head.ts, .process = draft->process, .kind = KIND_SEND}};
        hello.record.second_value = tls_users.lookup(&draft->process) != NULL;
        bpf_get_current_comm(hello.comm, sizeof(hello.comm));
        alert_tls(bpf_get_current_task(), &hello.record, sizeof(hello));
    }
}

// Sets the draft's cursor to the bytes that are worth copying, if any.
INLINE void choose_payload(struct draft *draft, u64 sock, bool sent) {
    struct cursor *cursor = &draft->cursor;
    struct record *record = &draft->record;
    begin_payload(cursor, draft->process, record->inode, sent);
    if (inet_address_in(draft)->port == bpf_htons(DNS_PORT)) {
        cursor->head.channel = CHANNEL_DNS;
        cursor->left = sent ? 0 : draft->size;
        return;
    }
    struct stream *stream = record->type == TYPE_TCP ? get_stream(record->inode, 0) : NULL;
    if (!stream)
        return;
    u64 buffer = first_buffer(cursor);
    u32 sequence = READ32(tcp_sock, write_seq, sock);
    // The answer to a first send that has yet to be reported. Only a WebSocket has a thread waiting for it.
    bool early = !sent && !stream->greetings && PEEK_USER(u64, buffer + 4) == WORD("/1.1 101");
    if (sent)
        stream->first_sequence = sequence - stream->offsets[1] - draft->size;
    else // less one, since a FIN takes a sequence number too
        cursor->head.after = early ? 1 : sequence - stream->first_sequence - 1;
    u64 start = sent ? PEEK_USER(u64, buffer) : 0;
    follow_requests(stream, sent, (const char *)&start, buffer);
    if (sent && stream->greetings < GREETINGS) {
        stream->greetings++;
        copy_greeting(draft, (const char *)&start);
    }
    if (stream->copying || early) {
        cursor->head.channel = CHANNEL_PLAIN;
        cursor->left = draft->size;
        advance_stream(stream, cursor);
    }
}

INLINE void count_on_socket(struct draft *draft, struct transfer *transfer, u64 sock, struct total_key *key,
                            struct settings *config) {
    u8 type = socket_type(sock);
    struct record *record = begin_record(draft, transfer->sent ? KIND_SEND : KIND_RECEIVE);
    if (type == TYPE_OTHER)
        return;
    describe_socket(record, key->inode, sock, type);
    if (type != TYPE_TCP && transfer->address && transfer->address_size > sizeof(u16))
        append_user_address(draft, transfer->address, transfer->address_size);
    else
        append_own_address(draft, sock, false);

    struct inet_address *peer = inet_address_in(draft);
    if (type == TYPE_UNIX && draft->used == sizeof(*record)) {
        // A socket pair, which is how Node makes its children's pipes.
        record->type = TYPE_PIPE;
        record->kind = key->kind;
    } else if (type == TYPE_TCP) {
        key->phase_or_peer = 0; // the socket's own requests change the phase, so nothing would be summed
    } else {
        u64 mixed = *(u64 *)peer;
        if (peer->family != AF_INET)
            mixed ^= peer->v6[0] * 31 ^ peer->v6[1] * 961;
        key->phase_or_peer = mixed * 0x9e3779b97f4a7c15ull >> 32;
    }
    u32 in_use = config->totals_in_use;
    if (!add_to_total(draft, key, in_use))
        emit_transfer(draft, key, config, in_use);
    if (type != TYPE_UNIX)
        choose_payload(draft, sock, transfer->sent);
}

// Whether a write starts like JSON, and so may be to an agent's log. `[INFO]` does not.
INLINE bool starts_like_records(struct draft *draft) {
    u64 buffer = first_buffer(&draft->cursor);
    char first = PEEK_USER(char, buffer);
    if (first != '[')
        return first == '{';
    u8 second = draft->size > 1 ? PEEK_USER(u8, buffer + 1) : 0;
    return second <= ' ' || second == '{' || second == '[' || second == ']';
}

INLINE void count_on_file(struct draft *draft, u64 file, struct identity *identity, struct total_key *key,
                          struct settings *config) {
    u32 in_use = config->totals_in_use;
    draft->summed = add_to_total(draft, key, in_use);
    if (draft->summed)
        return;
    // Another thread can close a descriptor while a call on it blocks, and its number be used again.
    if (!(READ32(file, f_mode, file) & (key->kind == KIND_WRITE ? FMODE_WRITE : FMODE_READ))) {
        emit_once(draft->process, KIND_DESCRIPTOR_CLOSED);
        return;
    }
    struct record *record = begin_record(draft, key->kind);
    describe(record, identity);
    append_file(draft, file);
    emit_transfer(draft, key, config, in_use);
    if (record->kind == KIND_WRITE && record->type == TYPE_FILE && starts_like_records(draft)) {
        record->kind = KIND_JSON_WRITTEN;
        record->foreign_root = has_foreign_root();
        record->value = visible_pid(bpf_get_current_task());
        emit_control(record, draft_size(draft));
    }
}

int on_transfer(struct bpf_raw_tracepoint_args *context) {
    struct draft *draft = get_draft(DRAFT_FOR_SYSCALL);
    struct settings *config = get_settings();
    struct shared *state = get_shared();
    if (!draft || !config || !state || (ARGUMENT(draft, flags) & (MSG_PEEK | MSG_ERRQUEUE)))
        return 0;
    struct transfer transfer;
    locate_transfer(draft, &transfer);
    draft->cursor.left = 0;
    u64 file = file_of(transfer.descriptor);
    if (!file) {
        emit_once(draft->process, KIND_DESCRIPTOR_CLOSED);
        return 0;
    }
    if (draft->call.kind == KIND_OPEN) // vmsplice goes whichever way its pipe does
        transfer.sent = READ32(file, f_mode, file) & FMODE_WRITE;

    struct identity *identity = &draft->identity;
    identify(file, identity);
    draft->file = file;
    struct total_key key = {.inode = identity->number, .process = draft->process};
    key.generation = identity->generation;
    key.kind = transfer.sent ? KIND_WRITE : KIND_READ;
    key.phase_or_peer = state->phase;
    key.dentry = READ64(path, dentry, file + OFFSET(file, f_path));
    if (identity->type == TYPE_SOCKET)
        count_on_socket(draft, &transfer, sock_of(file), &key, config);
    else if (identity->type != TYPE_OTHER)
        count_on_file(draft, file, identity, &key, config);

    if (!transfer.more && !draft->cursor.left) {
        if (transfer.sent)
            handlers.call(context, HANDLER_OUTPUT);
        else if (is_on_unix_socket(draft))
            handlers.call(context, HANDLER_ENGINE);
        else if (identity->type == TYPE_FILE)
            handlers.call(context, HANDLER_COPY);
        return 0;
    }
    FRESH(bool, draft->more) = transfer.more;
    copy_payload(&draft->cursor);
    if (FRESH(bool, draft->more)) {
        draft->pass++;
        handlers.call(context, HANDLER_TRANSFER);
    }
    return 0;
}
