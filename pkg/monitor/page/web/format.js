const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const clockFormat = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

export const count = (n = 0) => whole.format(n);
export const short = (n) => compact.format(n < 10 ? Math.round(n * 100) / 100 : n);
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const clock = (time) => clockFormat.format(new Date(time));

export function duration(seconds) {
  if (seconds === 0) return "0 s";
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 10) return `${Math.round(seconds * 10) / 10} s`;
  const s = Math.round(seconds);
  for (const [big, bigName, small, smallName] of [[86400, "d", 3600, "h"], [3600, "h", 60, "min"], [60, "min", 1, "s"]]) {
    const rest = Math.floor((s % big) / small);
    if (s >= big) return `${Math.floor(s / big)} ${bigName}` + (rest && s < 10 * big ? ` ${rest} ${smallName}` : "");
  }
  return `${s} s`;
}

// ago takes now from the server, whose clock made the time.
export const ago = (time, now) => `${duration(Math.max(Math.round((new Date(now) - new Date(time)) / 1000), 0))} ago`;
