# Archives a folder of small files with gzip, unpacks it and compares the two.
mkdir data copy
awk -v rows=1200000 -f table.awk | split -l 1000 - data/part-
tar czf data.tar.gz data
tar xzf data.tar.gz -C copy
diff -r data copy/data
