module.exports = {
    root: true,
    extends: 'eslint:recommended',
    parserOptions: {ecmaVersion: 2020},
    env: {es6: true, node: true},
    rules: {
        'eqeqeq': 'error',
        'indent': ['error', 4],
        'max-len': ['error', 100],
        'no-var': 'error',
        'prefer-const': 'error',
        'semi': 'error',
    },
    overrides: [{
        // The page's scripts are joined into one and share their names. tsc checks those.
        files: ['profiler/report/page/*.js'],
        env: {browser: true, node: false},
        rules: {'no-undef': 'off', 'no-unused-vars': ['error', {vars: 'local'}]},
    }],
};
