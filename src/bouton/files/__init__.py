"""Reading and writing tables, atomic writing, and the model file.

A table is read in one pipeline, `table.read`:

    source    -> RawTable   `sources` picks a reader from `formats/`. Text and workbooks give a
                            CellGrid, in which `inference.layout` finds the header and the rows.
    RawTable  -> Table      `inference.column_types` keeps declared types and infers the others.

The second stage runs on Polars, or on `lists`, its stand-in for few rows and after a fork.
"""
