"""The scan that summarises each search: one probe sample against a gallery of people.

1. `blocks.searches` plans how to read scores of any layout as blocks of whole searches. In a block,
   several references of one person count as their best, and the mate is set apart from the rivals.
2. `scan.trial_blocks` makes a task for each run of blocks. One pass over a row counts the impostors
   that reach the genuine score and finds the `top_k` best. `kernels` has the loops. Scores of
   embeddings take the shorter way in `dperf.scan.embeddings`, with the same result.
3. The result is `summary.Trials`: a few numbers a search, from which every identification rate is
   measured or predicted.

Candidate lists need no scan. `lists` makes their `Trials`, and says which questions they decide.

`scan` also has the passes that prediction needs: pooled counts and random draws of impostors.
`permutation` shuffles the impostors across searches. `order` sorts searches by their scores, so
that the order of rows cannot move a random draw.
"""
