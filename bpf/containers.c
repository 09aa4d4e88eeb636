// Following a traced process into the containers that it asks an engine for.
//
// An engine starts each container, and each command in one, by running a runtime such as runc with the id in
// its arguments. That runtime is traced only if a traced process was told that it had created the id, or is
// waiting for it to start. A client must read a new id before it can ask to start it, so this is no race.

#define REQUEST_LINE_SIZE 256
#define REPLY_HEAD_SIZE 1024
#define LARGEST_MESSAGE 8192
#define MAX_BODY_PIECES 16
#define MAX_RUNTIME_ARGUMENTS 32
#define ID_SIZE 64

// The ids of containers and commands that traced processes have created, with their engine's uid.
BPF_TABLE("lru_hash", struct short_id, u32, created_ids, 16384);
BPF_TABLE("lru_hash", struct short_id, struct start_request, start_requests, 1024);
BPF_RINGBUF_OUTPUT(start_alerts, 16);
// Whether an engine of root's has started something for a traced process.
BPF_ARRAY(root_obeyed, u32, 1);

// HTTP on one Unix socket. Threads can report a reply before its request, so the two are paired by number.
struct dialogue {
    u32 requests;
    u32 replies;
    u8 body_pieces_left;
    u8 awaits_id;
    u8 upgraded; // to a container's own input and output
};
BPF_TABLE("lru_hash", u64, struct dialogue, dialogues, 4096);

struct message {
    struct record record;
    struct engine_message engine;
    char text[LARGEST_MESSAGE];
};

// Loop state is kept here for the verifier's sake, as in `struct cursor`.
struct scan {
    u32 slashes[2];
    u32 end;
    struct message message;
};
BPF_PERCPU_ARRAY(scans, struct scan, DRAFTS);

INLINE u64 word_at(const char *text, u32 at, const int size) {
    u64 word = 0;
    bpf_probe_read_kernel(&word, size, text + (at & (PATH_MAX - 1)));
    return word;
}
#define HAS_WORD(text, at, word) (word_at(text, at, sizeof(word) - 1) == *(u64 *)(word "\0\0\0\0\0\0\0"))

INLINE void read_id(struct short_id *id, const char *text, u32 at) {
    bpf_probe_read_kernel(id, sizeof(*id), text + (at & (PATH_MAX - 1)));
}

INLINE void note_engine_in_use(void) {
    u32 zero = 0, yes = 1;
    engine_in_use.update(&zero, &yes);
}

// Finds the end of a request's path, and the places after its last two slashes.
INLINE void scan_request_line(struct scan *scan) {
    scan->slashes[0] = scan->slashes[1] = scan->end = 0;
    LOOP for (u32 at = sizeof("POST ") - 1; at < REQUEST_LINE_SIZE; at++) {
        char next = scan->message.text[at];
        if (next == ' ' || next == '?') {
            FRESH(u32, scan->end) = at;
            break;
        }
        if (next == '/') {
            FRESH(u32, scan->slashes[0]) = FRESH(u32, scan->slashes[1]);
            FRESH(u32, scan->slashes[1]) = at + 1;
        }
    }
}

// Returns whether it asks to start something by what may be a name, which only the collector can look up.
INLINE bool note_request(struct scan *scan, struct dialogue *dialogue) {
    struct message *message = &scan->message;
    scan_request_line(scan);
    u32 verb = FRESH(u32, scan->slashes[1]);
    if (HAS_WORD(message->text, verb, "create"))
        dialogue->body_pieces_left = MAX_BODY_PIECES;
    if (!HAS_WORD(message->text, verb, "start") && !HAS_WORD(message->text, verb, "restart"))
        return false;
    struct short_id id;
    struct start_request request = {
        .socket = message->record.inode, .number = dialogue->requests, .engine_uid = message->engine.uid};
    read_id(&id, message->text, FRESH(u32, scan->slashes[0]));
    start_requests.update(&id, &request);
    note_engine_in_use();
    return !created_ids.lookup(&id) || verb - FRESH(u32, scan->slashes[0]) != ID_SIZE + 1;
}

// Looks for the id in a "201 Created", whose body may come in a later read than its headers.
INLINE bool note_created(struct scan *scan, u32 size) {
    struct message *message = &scan->message;
    FRESH(u32, scan->end) = 0;
    LOOP for (u32 at = 0; at < REPLY_HEAD_SIZE; at++) {
        if (message->text[at] == '{') {
            FRESH(u32, scan->end) = at + 1;
            break;
        }
    }
    u32 at = FRESH(u32, scan->end);
    if (!at || at + ID_SIZE > size || !HAS_WORD(message->text, at, "\"Id\":\""))
        return false;
    struct short_id id;
    u32 uid = message->engine.uid;
    read_id(&id, message->text, at + sizeof("\"Id\":\"") - 1);
    created_ids.update(&id, &uid);
    note_engine_in_use();
    return true;
}

INLINE bool is_request(const char *start) {
    return STARTS_WITH(start, "POST /") || STARTS_WITH(start, "GET /") || STARTS_WITH(start, "HEAD /") ||
           STARTS_WITH(start, "PUT /") || STARTS_WITH(start, "DELETE /");
}

// Copies the call's first buffer, and says which socket it crossed. Returns the size of the text.
INLINE u64 read_message(struct message *message, struct draft *draft, u64 buffer, u64 size) {
    u64 sock = sock_of(draft->file), address = unix_address_of(sock);
    __builtin_memset(message, 0, __builtin_offsetof(struct message, text));
    message->record.ts = bpf_ktime_get_boot_ns();
    message->record.process = draft->process;
    message->record.kind = KIND_ENGINE;
    message->record.inode = draft->identity.number;
    message->engine.uid = READ32(cred, euid, READ64(sock, sk_peer_cred, sock));
    bpf_probe_read_kernel_str(message->engine.path, sizeof(message->engine.path),
                              (void *)(address + OFFSET(unix_address, name) + sizeof(u16)));
    OPAQUE(size);
    if (size > LARGEST_MESSAGE)
        size = LARGEST_MESSAGE;
    read_user(message->text, size, (void *)buffer);
    return size;
}

// Copies the start of each request, the bodies of those that create something, and the replies that give a
// new id. Of other replies, which can list other people's containers, it copies only the status.
INLINE void follow_dialogue(struct draft *draft, struct scan *scan) {
    u64 buffer = ARGUMENT(draft, buffer), size = draft->result;
    if (draft->call.shape == SHAPE_MSGHDR)
        buffer = PEEK_USER(u64, buffer + __builtin_offsetof(struct user_message, iovecs));
    if (draft->call.shape != SHAPE_FLAT) {
        u64 first_size = PEEK_USER(u64, buffer + sizeof(u64));
        size = size < first_size ? size : first_size;
        buffer = PEEK_USER(u64, buffer);
    }
    char start[16] = {};
    read_user(start, sizeof(start), (void *)buffer);
    bool sent = draft->call.kind == KIND_WRITE;
    bool begins = sent ? is_request(start) : STARTS_WITH(start, "HTTP/1.");
    u64 socket = draft->identity.number;
    struct dialogue fresh = {};
    if (begins)
        dialogues.insert(&socket, &fresh);
    struct dialogue *dialogue = dialogues.lookup(&socket);
    if (!dialogue || dialogue->upgraded)
        return;

    struct message *message = &scan->message;
    if (sent) {
        if (!begins && !dialogue->body_pieces_left)
            return;
        dialogue->requests += begins;
        dialogue->body_pieces_left = begins ? 0 : dialogue->body_pieces_left - 1;
        size = read_message(message, draft, buffer, size);
        message->engine.number = dialogue->requests;
        message->record.access = ACCESS_W;
        if (STARTS_WITH(start, "POST ") && note_request(scan, dialogue))
            start_alerts.ringbuf_output(message, __builtin_offsetof(struct message, text) + REQUEST_LINE_SIZE,
                                        BPF_RB_FORCE_WAKEUP);
    } else {
        if (begins) {
            dialogue->replies++;
            dialogue->awaits_id = STARTS_WITH(start + 8, " 201");
            dialogue->upgraded = STARTS_WITH(start + 8, " 101");
        } else if (!dialogue->awaits_id) {
            return;
        }
        size = read_message(message, draft, buffer, dialogue->awaits_id ? size : sizeof("HTTP/1.1 200"));
        message->engine.number = dialogue->replies;
        message->record.access = ACCESS_R;
        if (dialogue->awaits_id && (note_created(scan, size) || !begins))
            dialogue->awaits_id = false;
    }
    OPAQUE(size);
    if (size <= LARGEST_MESSAGE)
        emit_control(message, __builtin_offsetof(struct message, text) + size);
}

// Follows each transfer on a named Unix socket.
int on_engine(struct bpf_raw_tracepoint_args *context) {
    u32 which = DRAFT_FOR_SYSCALL;
    struct draft *draft = get_draft(which);
    struct scan *scan = scans.lookup(&which);
    if (draft && scan && draft->call.buffer)
        follow_dialogue(draft, scan);
    return 0;
}

// Whether the id that ends at `end` is one of ours. The uids must agree, or else anyone could play an engine
// and name the ids of another's containers.
INLINE bool is_asked_for(const char *path, u32 end, u32 uid) {
    struct short_id id;
    if (end < ID_SIZE)
        return false;
    read_id(&id, path, end - ID_SIZE);
    u32 *engine_uid = created_ids.lookup(&id);
    if (engine_uid)
        return *engine_uid == uid;
    struct start_request *request = start_requests.lookup(&id);
    if (!request || request->engine_uid != uid)
        return false;
    u64 socket = request->socket;
    struct dialogue *dialogue = dialogues.lookup(&socket);
    bool is_unanswered = dialogue && dialogue->replies < request->number;
    start_requests.delete(&id);
    return is_unanswered;
}

// Runs just before on_exec, which then takes the runtime for a traced process.
int on_runtime_exec(struct bpf_raw_tracepoint_args *context) {
    u32 zero = 0, which = DRAFT_FOR_EXEC;
    u32 *in_use = engine_in_use.lookup(&zero);
    struct settings *config = get_settings();
    struct scan *scan = scans.lookup(&which);
    if (!in_use || !*in_use || !config || !config->follow_children || !scan || current_process())
        return 0;
    char name[16];
    bpf_get_current_comm(name, sizeof(name));
    if (!STARTS_WITH(name, "runc\0") && !STARTS_WITH(name, "crun\0"))
        return 0;

    // Only the runtime that starts a process has a pid file, and only that path has an exec's own id.
    char *word = scan->message.text;
    u64 task = bpf_get_current_task(), mm = READ64(task_struct, mm, task);
    u64 *next = &scan->message.record.value, end = READ64(mm_struct, arg_end, mm);
    FRESH(u64, *next) = READ64(mm_struct, arg_start, mm);
    LOOP for (int count = 0; count < MAX_RUNTIME_ARGUMENTS && FRESH(u64, *next) < end; count++) {
        FRESH(u64, *next) += read_user_string(word, PATH_MAX, (void *)FRESH(u64, *next));
        if (HAS_WORD(word, 0, "--pid-fi"))
            break;
    }
    if (!HAS_WORD(word, 0, "--pid-fi"))
        return 0;
    u32 size = read_user_string(word, PATH_MAX, (void *)FRESH(u64, *next));
    u32 uid = READ32(cred, euid, READ64(task_struct, cred, task));
    // containerd's names for a container's and an exec's file, then Podman's. "/exec_pid" is as long as the first.
    if (is_asked_for(word, size - sizeof("/init.pid"), uid) || is_asked_for(word, size - sizeof(".pid"), uid) ||
        is_asked_for(word, size - sizeof("/userdata/pidfile"), uid)) {
        u32 tgid = bpf_get_current_pid_tgid() >> 32, serial = SERIAL_ENGINE;
        traced.update(&tgid, &serial);
        if (uid == 0)
            root_obeyed.update(&zero, in_use);
    }
    return 0;
}
