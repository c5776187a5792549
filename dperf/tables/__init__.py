"""Files as tables of named columns, and the names and words that give columns their roles.

Score files and logs are both read here. Nothing in this package knows what a score is.

- `table` is the way in. `open_table` picks the container, and gives an `interface.Table` whose
  first rows can be looked at before its columns are read in batches.
- `text` and `parquet` are the containers. A text file is cut into blocks of whole `lines`,
  `sniff` works out its separator and header from the first of them, and Arrow parses the rest.
- A sheet of a `workbook` is read as text, and a `parquet_folder` as one Parquet table.
  `containers` tells them all apart.
- `archives` reads files of named arrays, `array_names` lists their names, and `array_table` makes
  columns of them.
- `cells` tells numbers from words, and converts numbers however they were written.
- `vocabulary` lists the names and words that files use, and `roles` gives columns their roles.
- `attempts` finds transactions from the numbers of their attempts.
- `where` keeps the rows that a user chose, and `reading` says in a line how a file was read.

To add a container, write a class with the members of `interface.Table`, and return it from
`table.open_table`. Every format that is a table can then be read from it.
"""
