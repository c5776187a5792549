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
