"""Exact verification error rates from two passes over the scores, without sorting the impostors.

Genuine scores are fewer, and must fit in memory (`genuine`, `memory`). Impostor scores may number
10^12, so they can only be counted as they go by. Counting answers "how many reach this threshold?".
But a target FMR asks the reverse, "which score is the kth best?", and that takes two passes.

Throughout, larger is better (distances are negated), and a score *reaches* a threshold if it is at
or above it.

The algorithm
-------------
1. **Cut into blocks** (`layouts`, `blocks`). A matrix, trials or a table of pairs becomes blocks
   that all look alike: scores, the positions of the mated pairs, and whose scores they are.

2. **First pass** (`first_pass`). Keep every genuine score. Draw a random sample of the impostors,
   and count it in a histogram whose *bins* are fixed in advance and serve any scale.

3. **Choose windows** (`dperf.measure.windows`). One impostor score decides the threshold for each
   target FMR, and one that of the EER. The histogram gives a narrow range of scores, a *window*,
   that all but surely holds it.

4. **Second pass** (`second_pass`). Make a sorted list of *thresholds*: each genuine score, the next
   float above it, and the ends of the windows. These cut the scores into *buckets*: bucket i holds
   those that reach exactly i thresholds. Count every impostor in its bucket, and keep the values of
   the few that are inside a window.

5. **Read off the answers** (`dperf.measure.tradeoff`). Running sums of the buckets give the false
   matches at every genuine score, and so the whole DET curve and the AUC. They also say which
   bucket holds the kth best impostor, and at what place. That bucket is in a window, so its scores
   were kept, and the threshold is the next float above that one.

6. **Start again if a window missed** (`dperf.measure.operating_points`, which drives steps 2 to 5).
   Step 5 notices when the bucket that it needs was not kept. Both passes then run again with every
   impostor in the histogram. So the sample changes the time taken, and never the result.

A worked example
----------------
Three people are compared with each other. The genuine scores are on the diagonal.

    >>> import numpy as np
    >>> import dperf
    >>> from dperf.scan.verification.first_pass import first_pass
    >>> from dperf.scan.verification.layouts import comparisons
    >>> from dperf.scan.verification.second_pass import second_pass
    >>> matrix = np.array([[9.0, 1.0, 2.0],
    ...                    [6.0, 5.0, 3.0],
    ...                    [2.0, 4.0, 8.0]])
    >>> scores = dperf.from_matrix(matrix, same_samples=False)
    >>> plan = comparisons(scores)
    >>> first = first_pass(plan, by_person=False)
    >>> first.genuine.tolist(), first.impostor_attempts
    ([5.0, 8.0, 9.0], 6)

A target FMR of 0.2 allows floor(0.2 x 6) = 1 false match, so the second best impostor decides the
threshold. Say that the histogram puts it in the window from 3.5 to 4.5. Leaving out the floats just
above the genuine scores, for brevity, the second pass finds:

    thresholds               3.5     4.5     5       8       9
    impostors      1 2 2 3    |   4   |       |   6   |       |
    bucket            0           1       2       3       4       5

    >>> thresholds = np.array([3.5, 4.5, 5, 8, 9])
    >>> second = second_pass(plan, first, thresholds, windows=np.array([[3.5, 4.5]]))
    >>> second.bucket_counts.as_array().tolist(), second.window_scores.values.tolist()
    ([4, 1, 0, 1, 0, 0], [4.0])

Counting down from the top, the best impostor is in bucket 3 and the second best in bucket 1. That
bucket was kept, and holds a 4. So the threshold is the next float above 4:

    >>> dperf.verification(scores, fmr=0.2).threshold.item()
    4.000000000000001

Errors by person
----------------
Confidence intervals need each person's false matches at thresholds that are known only after the
second pass. So that pass counts each person's scores that reach the *top* of each window, and
*records* the scores inside the window one by one, with their people. Adding the recorded scores
that reach the final threshold completes the counts. Where false matches are few it records them
all, so that they can also be counted by pair of people.

What makes it fast
------------------
None of this changes a count.

- A binary search for each score's bucket would be slow. So `lookup` lays an even grid of *cells*
  over the scores, where a multiplication finds the cell. Most cells lie within one bucket, and
  their scores are only counted. Only the scores of the other cells get a search (`kernels`).
- Cosines of many embeddings are first worked out in float32, as a *pre-filter*. Only those near a
  threshold or inside a window are worked out again exactly.

`summary` holds the results of the two passes. `histogram` and `decision_log` reuse the blocks and
the passes, for plots of distributions and for sequential tests.
"""
