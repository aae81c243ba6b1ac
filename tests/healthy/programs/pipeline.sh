# The commonest cities among large amounts, in one pipeline.
awk -v rows=3400000 -f table.awk | grep -v ',[0-9]\.' | cut -d, -f3 | sed 's/city/town /' |
    tr a-z A-Z | sort | uniq -c | sort -nr | sed -n 1,5p
