module.exports = {
  uiHost: "127.0.0.1",
  flowFile: "flows.json",
  credentialSecret: false,
  telemetry: { enabled: false, updateNotification: false },
  externalModules: { palette: { allowInstall: false } },
  editorTheme: { tours: false, palette: { catalogues: [] } },
  adminAuth: {
    type: "credentials",
    users: async (name) => (name === "admin" ? { username: name, permissions: "*" } : null),
    authenticate: async (name, password) =>
      name === "admin" && password === process.env.ADMIN_PASSWORD ? { username: name, permissions: "*" } : null,
  },
};
