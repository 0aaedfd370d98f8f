-- The reasoning and signatures that a provider wants back with a step's calls, until the turn ends.
ALTER TABLE entry ADD COLUMN reasoning_state TEXT;
