"""The errors of workbooks, of folders of Parquet files and of files of named arrays."""

from dperf.messages import Message

NAMES = {
    "npy": "a NumPy .npy file",
    "npz": "a NumPy .npz archive",
    "matlab": "a MATLAB file",
    "hdf5": "an HDF5 file",
    "safetensors": "a safetensors file",
}

PICKLE = Message(
    "pickle-file",
    "{path} is a Python pickle, as pickle, joblib and PyTorch write. Opening one could run code, "
    "so dperf does not. Save its arrays with numpy.savez, or its table as Parquet or CSV.",
)
NOT_A_TABLE = Message(
    "arrays-for-a-table",
    "{path} is {container}, and a table is needed here: text, Parquet or a workbook.",
    public=["container"],
)

# Workbooks

UNREADABLE_WORKBOOK = Message(
    "workbook-or-zip",
    "{path} cannot be read as a workbook ({reason}). If it is a zip archive, unpack it. If it has "
    "a password or was cut short, save it again.",
)
WORKBOOK_TOO_LARGE = Message(
    "workbook-too-large",
    "{path} unpacks to more than the limit of {gibibytes} GiB for a workbook. Save the sheet as "
    "CSV.",
    public=["gibibytes"],
)
SHEET_OF_ATTACKS = Message(
    "unmarked-sheet-of-attacks",
    "{path}: the sheet {sheet} is named for attacks, which belong in neither FMR nor FNMR, but "
    "nothing marks a row as one. Give the scores as a table of pairs with a column attack_type, "
    "empty in the other rows. If the sheet holds no attack, rename it.",
)
SEVERAL_SHEETS = Message(
    "workbook-with-several-sheets",
    "{path} has several sheets with data: {sheets}. Choose one by writing its name after the "
    'file\'s, as in "{path}#{first}".',
)
NO_SUCH_SHEET = Message("no-such-sheet", "{path} has no sheet {sheet}. It has: {sheets}.")
NOT_A_WORKBOOK = Message("sheet-of-other-file", "{path} is not a workbook, so it has no sheets.")
UNCOMPUTED_FORMULA = Message(
    "formula-without-value",
    "{path}, sheet {sheet}: the formula in {cell} was saved without its value. Open the workbook "
    "in a spreadsheet program, recalculate it and save it.",
)

# Parquet

NO_PARQUET_FILES = Message(
    "folder-without-parquet", "{path} is a folder with no Parquet files. Name a file."
)
UNLIKE_PARTS = Message(
    "parquet-files-named-unlike",
    "{first} and {other} are not named like parts of one table. Name the file to read, or all "
    "the files if they are shards.",
)
PARTS_DIFFER = Message(
    "parquet-parts-differ",
    "{other} and {first} have different columns, so they are not parts of one table.",
)
NESTED_ROLE = Message(
    "nested-column-with-role",
    "{path}: the column {name} holds nested or binary values. Give it one number or word a row, "
    "or rename it.",
)
UNEQUAL_VECTORS = Message(
    "vectors-of-unequal-length",
    "{place}: the vector has {found:,} numbers, where others have {expected:,}. Mend the row, or "
    "make it null if the sample failed.",
    public=["found", "expected"],
)

# Archives of named arrays

PICKLED_OBJECTS = Message(
    "pickled-objects",
    "{path} holds pickled Python objects, which could run code, so dperf does not read them. Save "
    "numbers as floats and ids with .astype(str).",
)
UNREADABLE_ARCHIVE = Message(
    "unreadable-archive",
    "{path} cannot be read as {container} ({reason}). It may be damaged or cut short: save or copy "
    "it again.",
    public=["container"],
)
ARCHIVE_TOO_LARGE = Message(
    "npz-too-large",
    "{path} unpacks to {gibibytes:,.1f} GiB, past the limit of {limit} GiB for .npz, MATLAB, HDF5 "
    "and safetensors. Save the large arrays as .npy, which is read in blocks.",
    public=["gibibytes", "limit"],
)
NO_ARRAYS = Message("archive-without-arrays", "{path} holds no arrays.")
NO_COLUMNS = Message(
    "archive-without-columns", "{path} has no one-dimensional arrays, which are needed here."
)
NO_SUCH_GROUP = Message(
    "no-such-array-group", "{path} has no group {group}. Its arrays are: {names}."
)
PANDAS_HDF5 = Message(
    "hdf5-of-pandas",
    "{path} is an HDF5 file in pandas's own layout, which holds pickles. Save the table with "
    "to_parquet.",
)
UNREADABLE_ARRAY = Message(
    "array-neither-numbers-nor-text",
    "{path}: {name} is not a plain array of real numbers or text, with rows of one length. In "
    "MATLAB, save strings with cellstr, sparse matrices with full, and a table's columns apart.",
)
UNEQUAL_ARRAYS = Message(
    "arrays-of-unequal-length",
    "{path}: {name} has the shape {shape}, but the other arrays form a table of {rows:,} rows.",
    public=["shape", "rows"],
)
ROLE_OF_SEVERAL = Message(
    "role-of-several-arrays",
    '{path}: each of {names} is named as the {role}. Choose one with columns={{"{role}": NAME}}, '
    "or a whole group as FILE#GROUP.",
    public=["role"],
    shell="{path}: each of {names} is named as the {role}. Choose one with --column {role}=NAME, "
    "or a whole group as FILE#GROUP.",
)
ROLE_WITHOUT_USE = Message(
    "array-with-unusable-role",
    "{path} reads as {kind}, where its array {name} cannot serve as the {role} that it is named "
    "for. If it means something else, rename it. Otherwise give the scores as a table of pairs.",
    public=["kind", "role"],
)
UNNAMED_EMBEDDINGS = Message(
    "npz-unnamed-embeddings",
    "Name the arrays probes and references, not {names}, or say which is which with "
    'columns={{"probes": NAME, "references": NAME}}.',
    shell="Name the arrays probes and references, not {names}, or say which is which with "
    "--column probes=NAME --column references=NAME.",
)
LISTS_WITH_SUBJECTS = Message(
    "two-lists-with-subjects",
    "{path} has columns of genuine and of impostor scores, and {name} cannot say whose each score "
    "is. Remove that column, or give a row to each comparison.",
)

# Templates

POOLING_NEEDS_REFERENCES = Message(
    "pooling-needs-references",
    "`pool_references` needs references apart from the probes, with their subjects. Otherwise "
    "each probe would be part of its own mate.",
)
TEMPLATES_OF_ONE_SET = Message(
    "templates-of-one-set",
    "One set against itself has one list of templates. Give it as the probes'.",
)
