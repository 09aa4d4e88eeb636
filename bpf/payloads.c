// Copying the traffic that the recorder parses: DNS answers, a connection's first sends (its "greetings",
// which name the host), and requests that may be for a model.

#define GREETING_SIZE 4096
#define GREETINGS 3
#define LARGEST_PIECE (256 * 1024)
#define MAX_ROUNDS 192
#define SEARCHED_PATH 128

struct stream_key {
    u64 id;
    u64 process; // 0 for a socket, which processes can share
};

// A call is reported as it returns, so one thread's read of an answer can be reported before another's write
// of the request. `sent_end` and `first_sequence` tell a read how far the writes have really got.
struct stream {
    u64 offsets[2];
    u64 sent_end;       // TLS: the offset at which the latest write ends
    u32 first_sequence; // TCP: the sequence number of offset 0
    u8 copying;
    u8 sent_last;
    u8 greetings;
};
BPF_TABLE("lru_hash", struct stream_key, struct stream, streams, 16384);

INLINE struct stream *get_stream(u64 id, u32 process) {
    struct stream_key key = {.id = id, .process = process};
    struct stream fresh = {};
    return streams.lookup_or_try_init(&key, &fresh);
}

// Whether a GET's request line names /responses or /interactions: it opens a WebSocket to a model, or
// fetches a reply that was made in the background.
INLINE bool gets_from_model(u64 address) {
    LOOP for (int at = 0; at < SEARCHED_PATH; at++) {
        u64 word = PEEK_USER(u64, address + at);
        if (word == WORD("esponses") || word == WORD("ractions"))
            return true;
        if (word == WORD(" HTTP/1."))
            break;
    }
    return false;
}

// Most model calls are a POST, so downloads stay in the kernel. HTTP/2 hides its methods, and is copied whole.
INLINE void follow_requests(struct stream *stream, bool sent, const char *start, u64 address) {
    if (sent && (STARTS_WITH(start, "POST ") || STARTS_WITH(start, "PRI *")))
        stream->copying = true;
    // After another send, this is either part of a body or a new TLS session at an old one's address.
    else if (sent && (STARTS_WITH(start, "GET ") || STARTS_WITH(start, "HEAD ")))
        stream->copying = gets_from_model(address) | (stream->sent_last & stream->copying);
    // A request that follows a response may begin a new step.
    if (sent && !stream->sent_last)
        next_phase();
    stream->sent_last = sent;
}

// Copies `head.size` bytes, at least one. The ring takes only constant sizes, hence `capacity`, a power of
// two. Masks stand in for branches, which Linux 6.1 would verify again in every round of the caller's loop.
INLINE bool copy_piece(struct payload *head, u64 address, const u64 capacity) {
    struct payload *piece = payloads.ringbuf_reserve(sizeof(*piece) + capacity);
    if (!piece)
        return false;
    *piece = *head;
    u64 size = ((FRESH(u32, head->size) - 1) & (capacity - 1)) + 1;
    piece->size &= ~((s32)read_user(piece + 1, size, (void *)address) >> 31); // 0 if that failed
    payloads.ringbuf_submit(piece, BPF_RB_NO_WAKEUP);
    return true;
}

// Copies `cursor->left` bytes. What does not fit shows as a jump in the next piece's offset.
INLINE void copy_payload(struct cursor *cursor) {
    const int iovec_size = 2 * sizeof(u64);
    LOOP for (int round = 0; round < MAX_ROUNDS && FRESH(u64, cursor->left); round++) {
        if (!FRESH(u64, cursor->left_at_address)) {
            read_user(&cursor->address, iovec_size, (void *)cursor->next_iovec);
            cursor->next_iovec += iovec_size;
            continue;
        }
        u64 size = cursor->left < cursor->left_at_address ? cursor->left : cursor->left_at_address;
        FRESH(u32, cursor->head.size) = size < LARGEST_PIECE ? size : LARGEST_PIECE;
        size = FRESH(u32, cursor->head.size);
        bool copied = size <= 1024    ? copy_piece(&cursor->head, cursor->address, 1024)
                      : size <= 16384 ? copy_piece(&cursor->head, cursor->address, 16384)
                                      : copy_piece(&cursor->head, cursor->address, LARGEST_PIECE);
        if (!copied) {
            COUNT_LOST(payloads);
            return;
        }
        size = FRESH(u32, cursor->head.size);
        cursor->head.offset += size;
        cursor->address += size;
        cursor->left_at_address -= size;
        cursor->left -= size;
    }
}

INLINE void begin_payload(struct cursor *cursor, u32 process, u64 stream, bool sent) {
    cursor->head = (struct payload){.ts = bpf_ktime_get_boot_ns(), .stream = stream, .process = process};
    cursor->head.sent = sent;
}

INLINE void advance_stream(struct stream *stream, struct cursor *cursor) {
    u64 *offset = cursor->head.sent ? &stream->offsets[1] : &stream->offsets[0];
    cursor->head.offset = *offset;
    *offset += cursor->left;
}
