package shop;

public class Till {
    public static int total(int count, int percent) {
        long sum = 0;
        for (int item = 0; item < count; item++) {
            sum += Price.net(100, percent);
        }
        try {
            return due(sum);
        } catch (IllegalStateException nothingDue) {
            return 0;
        }
    }

    private static int due(long sum) {
        if (sum <= 0) {
            throw new IllegalStateException(sum < 0 ? "a refund" : "no sale");
        }
        return (int) sum;
    }
}
