// The theme is the system's, until the user picks the other.

const KEY = 'egret.theme';
const prefersDark = matchMedia('(prefers-color-scheme: dark)');
const systemTheme = () => (prefersDark.matches ? 'dark' : 'light');

/** Gives the theme that is not in force. */
export const otherTheme = () => ((document.documentElement.dataset.theme ?? systemTheme()) === 'dark' ? 'light' : 'dark');

/** Puts in force the theme that was last picked. */
export function restoreTheme() {
  withStorage((storage) => apply(storage.getItem(KEY)));
}

/** Picks the other theme. To pick the system's is to follow the system again. */
export function switchTheme() {
  const theme = otherTheme() === systemTheme() ? null : otherTheme();
  apply(theme);
  withStorage((storage) => (theme ? storage.setItem(KEY, theme) : storage.removeItem(KEY)));
}

/** @param {string | null} theme */
function apply(theme) {
  if (theme) document.documentElement.dataset.theme = theme;
  else delete document.documentElement.dataset.theme;
}

/** @param {(storage: Storage) => void} use */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // The browser forbids storage, so a choice lasts until the page is left.
  }
}
