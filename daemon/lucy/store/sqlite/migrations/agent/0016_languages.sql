-- Vowel signs are now part of their words, and unspaced text is indexed in pairs.
DROP TABLE chunk_words;
CREATE VIRTUAL TABLE chunk_words USING fts5 (
    words, content = '', columnsize = 0,
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'"
);
INSERT INTO chunk_words (rowid, words)
SELECT c.id, as_words(coalesce(c.text, r.text))
FROM chunk c CROSS JOIN record r ON r.id = c.record_id ORDER BY c.id;

-- Chunks are surveyed for their language in the background, in id order.
ALTER TABLE chunk ADD COLUMN non_english BOOLEAN NOT NULL DEFAULT 0;
ALTER TABLE search_state ADD COLUMN surveyed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE search_state ADD COLUMN multilingual BOOLEAN NOT NULL DEFAULT 0;
