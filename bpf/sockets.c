// Naming sockets, and the calls that set them up.

#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define AF_NETLINK 16
#define SOCK_STREAM 1
#define SOCK_DGRAM 2
#define TCP_ESTABLISHED 1
#define TCP_SYN_SENT 2
#define TCP_CLOSE 7
#define SOCKADDR_UN_SIZE 110

// Laid out as sockaddr_in and sockaddr_in6 are.
struct inet_address {
    u16 family;
    u16 port;
    u32 v4;
    u64 v6[2];
};

INLINE u64 sock_of(u64 file) {
    return READ64(socket, sk, READ64(file, private_data, file));
}

// The bound address of a Unix socket's peer, or else its own. The ends of a socket pair have neither.
INLINE u64 unix_address_of(u64 sock) {
    u64 address = READ64(unix_sock, addr, READ64(unix_sock, peer, sock));
    return address ? address : READ64(unix_sock, addr, sock);
}

// Returns TYPE_OTHER for netlink, which talks to the kernel and not to a peer.
INLINE u8 socket_type(u64 sock) {
    u16 family = READ16(sock_common, skc_family, sock);
    if (family == AF_UNIX)
        return TYPE_UNIX;
    if (family == AF_NETLINK)
        return TYPE_OTHER;
    if (family != AF_INET && family != AF_INET6)
        return TYPE_SOCKET;
    u16 type = READ16(sock, sk_type, sock);
    return type == SOCK_STREAM ? TYPE_TCP : type == SOCK_DGRAM ? TYPE_UDP : TYPE_SOCKET;
}

INLINE struct inet_address *inet_address_in(struct draft *draft) {
    return (struct inet_address *)(&draft->record + 1);
}

INLINE void append_inet_address(struct draft *draft, u64 sock, bool local) {
    struct inet_address *address = inet_address_in(draft);
    *address = (struct inet_address){.family = READ16(sock_common, skc_family, sock)};
    if (local) {
        address->port = bpf_htons(READ16(sock_common, skc_num, sock));
        address->v4 = READ32(sock_common, skc_rcv_saddr, sock);
    } else {
        address->port = READ16(sock_common, skc_dport, sock);
        address->v4 = READ32(sock_common, skc_daddr, sock);
    }
#ifdef OFFSET__sock_common__skc_v6_daddr
    if (address->family == AF_INET6) {
        u64 v6 = local ? OFFSET(sock_common, skc_v6_rcv_saddr) : OFFSET(sock_common, skc_v6_daddr);
        bpf_probe_read_kernel(address->v6, sizeof(address->v6), (void *)(sock + v6));
    }
#endif
    draft->used = sizeof(draft->record) + sizeof(*address);
}

INLINE void append_unix_address(struct draft *draft, u64 sock) {
    u64 address = unix_address_of(sock);
    u32 size = READ32(unix_address, len, address) & 127;
    bpf_probe_read_kernel(&draft->record + 1, size, (void *)(address + OFFSET(unix_address, name)));
    draft->used = sizeof(draft->record) + size;
}

INLINE void append_own_address(struct draft *draft, u64 sock, bool local) {
    if (draft->record.type == TYPE_UNIX)
        append_unix_address(draft, sock);
    else
        append_inet_address(draft, sock, local);
}

INLINE void append_user_address(struct draft *draft, u64 address, u64 size) {
    struct inet_address *copy = inet_address_in(draft);
    *copy = (struct inet_address){};
    OPAQUE(size);
    if (size > SOCKADDR_UN_SIZE)
        size = SOCKADDR_UN_SIZE;
    read_user(copy, size, (void *)address);
    // A caller may pass more than the address, as glibc does, and the rest is whatever its memory held.
    char *path = (char *)copy + sizeof(copy->family);
    u64 needed = size;
    if (copy->family == AF_UNIX && *path)
        needed = sizeof(copy->family) + bpf_probe_read_kernel_str(path, SOCKADDR_UN_SIZE, path);
    else if (copy->family == AF_INET)
        needed = __builtin_offsetof(struct inet_address, v6);
    else if (copy->family == AF_INET6)
        needed = sizeof(*copy);
    size = MIN(size, needed);
    draft->used = sizeof(draft->record) + size;
}

INLINE void describe_socket(struct record *record, u64 inode, u64 sock, u8 type) {
    record->inode = inode;
    record->type = type;
    if (type != TYPE_UNIX)
        record->local_port = READ16(sock_common, skc_num, sock);
}

INLINE u64 inode_number(u64 file) {
    return READ64(inode, i_ino, READ64(file, f_inode, file));
}

// Non-blocking connects that have no outcome yet, by sock.
BPF_TABLE("lru_hash", u64, struct record, connecting, 8192);

INLINE u16 outcome_of_connect(u64 sock, u8 state) {
    if (state != TCP_CLOSE)
        return 0;
    u32 error = READ32(sock, sk_err, sock);
    return error ? error : ECANCELED;
}

INLINE void await_connect(struct record *record, u64 sock) {
    // Listed before the state is read, so that a change between the two is seen by one side or the other.
    connecting.update(&sock, record);
    u8 state = PEEK(u8, sock + OFFSET(sock_common, skc_state));
    if (state != TCP_SYN_SENT) {
        connecting.delete(&sock);
        record->error = outcome_of_connect(sock, state);
    }
}

// Runs for every TCP socket on the machine, often in an interrupt, and copies only for the listed ones.
int on_socket_state(struct bpf_raw_tracepoint_args *context) {
    u64 sock = context->args[0];
    if ((u32)context->args[1] != TCP_SYN_SENT)
        return 0;
    struct record *pending = connecting.lookup(&sock);
    if (!pending)
        return 0;
    struct record record = *pending;
    connecting.delete(&sock);
    record.ts = bpf_ktime_get_boot_ns();
    record.kind = KIND_CONNECT_RESULT;
    record.error = outcome_of_connect(sock, context->args[2]);
    emit_event(&record, sizeof(record));
    return 0;
}

INLINE void report_socketpair(struct draft *draft) {
    u64 ends = PEEK_USER(u64, ARGUMENT(draft, buffer));
    emit_values(draft->process, KIND_SOCKETPAIR, 0, inode_number(file_of(ends)),
                inode_number(file_of(ends >> 32)));
}

int on_socket(struct bpf_raw_tracepoint_args *context) {
    struct draft *draft = get_draft(DRAFT_FOR_SYSCALL);
    if (!draft)
        return 0;
    u8 kind = draft->call.kind;
    s64 result = draft->result;
    if (kind == KIND_SOCKETPAIR) {
        if (result == 0)
            report_socketpair(draft);
        return 0;
    }
    // Polling for an outcome is not a new attempt.
    if (result == -EALREADY || result == -EISCONN || (kind == KIND_ACCEPT && result < 0))
        return 0;
    u64 file = file_of(kind == KIND_ACCEPT ? result : ARGUMENT(draft, fd));
    if (!file || type_of(READ16(inode, i_mode, READ64(file, f_inode, file))) != TYPE_SOCKET)
        return 0;
    u64 sock = sock_of(file);
    u8 type = socket_type(sock);
    if (type == TYPE_OTHER)
        return 0;

    struct record *record = begin_record(draft, kind);
    describe_socket(record, inode_number(file), sock, type);
    if (result == -EINPROGRESS && type == TYPE_TCP)
        await_connect(record, sock);
    // Prefer the kernel's copy of the address: the process can change the one in its own memory.
    if (!record->error || record->error == EINPROGRESS || !draft->call.address)
        append_own_address(draft, sock, kind == KIND_BIND || kind == KIND_LISTEN);
    else
        append_user_address(draft, ARGUMENT(draft, address), (u32)ARGUMENT(draft, value));
    // Connecting a UDP socket to nothing only resets it.
    if (kind == KIND_CONNECT && !PEEK_USER(u16, ARGUMENT(draft, address)))
        return 0;
    emit_event(record, draft_size(draft));

    if (kind == KIND_ACCEPT && type == TYPE_TCP) {
        struct stream *stream = get_stream(record->inode, 0);
        if (stream)
            stream->greetings = GREETINGS; // a server's first sends hold no host name
    }
    return 0;
}
