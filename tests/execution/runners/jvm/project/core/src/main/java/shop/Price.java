package shop;

public class Price {
    public static int net(int cents, int percent) {
        if (percent == 0) {
            return cents;
        }
        return cents - cents * percent / 100;
    }

    public static String label(int cents) {
        return cents + " cents";
    }
}
