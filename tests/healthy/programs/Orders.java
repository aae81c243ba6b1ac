import java.util.HashMap;
import java.util.Map;
import java.util.Random;

/** Totals orders by customer. Little stays alive, but the garbage slowly fills a large heap. */
public class Orders {
    public static void main(String[] arguments) {
        Random random = new Random(0);
        Map<String, Double> totals = new HashMap<>();
        for (int order = 0; order < Integer.parseInt(arguments[0]); order++) {
            double price = 100;
            for (int day = 0; day < 30; day++)
                price *= Math.exp(0.01 * random.nextGaussian());
            String[] fields = ("customer" + random.nextInt(10_000) + "," + price).split(",");
            totals.merge(fields[0], Double.parseDouble(fields[1]), Double::sum);
        }
        System.out.println(totals.size());
    }
}
