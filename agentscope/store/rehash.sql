-- After a copy that changed or left out the bytes of files, no version may pass for exact unless it is.
UPDATE evidence_versions SET state = 'scrubbed', hash = NULL
WHERE hash IS NOT NULL AND hash NOT IN (SELECT hash FROM evidence_contents);
UPDATE evidence_versions v SET state = 'redacted', hash = sha256(text)
FROM evidence_contents c WHERE c.hash = v.hash AND sha256(text) <> c.hash;
UPDATE evidence_versions v SET committed_hash = (SELECT sha256(text) FROM evidence_contents WHERE hash = committed_hash);
UPDATE evidence_contents SET hash = sha256(text) WHERE sha256(text) <> hash;
DELETE FROM evidence_contents WHERE rowid NOT IN (SELECT min(rowid) FROM evidence_contents GROUP BY hash);
