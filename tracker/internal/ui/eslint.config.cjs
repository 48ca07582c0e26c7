// CommonJS, because require honours NODE_PATH, by which scripts/lint.sh points to the packages in .tools.
const { configs } = require('@eslint/js');

const parsesHTML = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'setHTMLUnsafe', 'createContextualFragment', 'srcdoc'];

module.exports = [
  configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: 'error' },
    rules: {
      'no-undef': 'off', // tsc knows the browser's globals
      eqeqeq: 'error',
      'no-console': 'error',
      'no-eval': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      'no-restricted-properties': ['error', ...parsesHTML.map((property) => ({ property, message: 'Describe elements with h().' }))],
    },
  },
];
