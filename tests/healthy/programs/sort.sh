# Sorts a table by two keys.
awk -v rows=1900000 -f table.awk >table.csv
sort -t, -k3,3 -k4,4nr -o sorted.csv table.csv
