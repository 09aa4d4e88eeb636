// BCC includes this header; nothing in it is needed.
