package parking;

public class Tariff {
    static final int FREE_MINUTES = 15;
    static final int CENTS_AN_HOUR = 250;

    public static int fee(int minutes) {
        if (minutes <= FREE_MINUTES) {
            return 0;
        }
        return startedHours(minutes) * CENTS_AN_HOUR;
    }

    static int startedHours(int minutes) {
        return (minutes + 59) / 60;
    }
}
