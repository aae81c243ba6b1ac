# Compiles many classes, and packs them in a jar.
mkdir src classes
for n in $(seq 140); do
    cat >src/Report$n.java <<END
import java.util.*;
import java.util.stream.*;

public class Report$n {
    record Row(String name, int size) {}

    static Map<String, Double> means(List<Row> rows) {
        return rows.stream().filter(row -> row.size() > $n)
            .sorted(Comparator.comparing(Row::name).thenComparing(Row::size))
            .collect(Collectors.groupingBy(Row::name, Collectors.averagingInt(Row::size)));
    }
}
END
done
javac -d classes src/*.java
jar cf reports.jar -C classes .
