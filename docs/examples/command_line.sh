set -e
echo "to be or not to be" | aioyarnmr fs -put - demo/in.txt

aioyarnmr streaming -input demo/in.txt -output demo/words \
    -mapper "tr ' ' '\n'" -reducer uniq
aioyarnmr fs -cat 'demo/words/part-*'

aioyarnmr run word_tasks.py --input demo/in.txt --output demo/counts
aioyarnmr fs -getmerge demo/counts counts.tsv
aioyarnmr fs -rm -r demo
