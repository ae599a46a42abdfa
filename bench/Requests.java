import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntSupplier;

/** A workload to record: threads that serve requests along many deep paths, and wait in between. */
public class Requests {
    final Random random;
    final TreeMap<String, List<Integer>> index = new TreeMap<>();

    Requests(int seed) {
        random = new Random(seed);
    }

    int route(int path) {
        if (path < 3) return store();
        switch (path % 3) {
            case 0: return filter(path / 3);
            case 1: return retry(() -> route(path / 3));
            default: return route(path / 3) + 1;
        }
    }

    int filter(int path) {
        return route(path) ^ path;
    }

    int retry(IntSupplier call) {
        return call.getAsInt();
    }

    int store() {
        if (index.size() > 500) index.clear();
        for (int i = 0; i < 200; i++) {
            String key = String.format("key-%d", random.nextInt(1000));
            index.computeIfAbsent(key, k -> new ArrayList<>()).add(i);
        }
        return index.size();
    }

    /** The arguments are the seconds to run for, and the number of threads. */
    public static void main(String[] arguments) {
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        for (int number = 0; number < Integer.parseInt(arguments[1]); number++) {
            Requests requests = new Requests(number);
            Runnable serve = () -> {
                while (System.nanoTime() < end) {
                    requests.route(10_000 + requests.random.nextInt(300));
                    LockSupport.parkNanos(1_000_000);
                }
            };
            new Thread(serve, "worker-" + number).start();
        }
    }
}
