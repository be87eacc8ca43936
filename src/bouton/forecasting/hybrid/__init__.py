"""The hybrid model: a statistical baseline, corrected by networks on lag features."""
