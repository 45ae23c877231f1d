-- rendered is what an attempt ran, with secrets by name only.
ALTER TABLE attempts ADD COLUMN rendered TEXT;
