"""The quickest word count that Streaming allows in Python: it knows that it only adds."""

import sys
from collections import Counter

counts = Counter()
if sys.argv[1] == "map":
    while lines := sys.stdin.buffer.readlines(1 << 20):
        counts.update(b"".join(lines).split())
    template = b"%s\t%d\n"
else:
    for word, count in map(bytes.split, sys.stdin.buffer):
        counts[word] += int(count)
    template = b'"%s"\t%d\n'
sys.stdout.buffer.write(b"".join([template % pair for pair in counts.items()]))
