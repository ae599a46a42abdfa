import js from "@eslint/js";

export default [
  js.configs.recommended,
  // The scripts share their top-level names, and tsc checks that each is defined.
  { rules: { "no-undef": "off" } },
  {
    files: ["*.js"],
    languageOptions: { sourceType: "script" },
    rules: { "no-unused-vars": ["error", { vars: "local" }] },
  },
];
