// A reading as a shell command and as Python. Secrets appear only as the names of environment variables.

const PRINTED = {
  det: 'result.as_numpy("polys")',
  rec: 'result.as_numpy("texts")[0].decode()',
  sys: 'result.as_numpy("document")[0].decode()',
  ser: 'result.as_numpy("document")[0].decode()',
  structure: 'result.as_numpy("document")[0].decode()',
};

const shellWord = (text) => (/^[\w@=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
// Each escape that JSON writes means the same in Python.
const pythonString = (text) => JSON.stringify(text);

export function curlCall({ file, options: { task, model, fields } }, server) {
  const { password, ...plain } = fields;
  const url = new URL(`read?${new URLSearchParams({ task, model })}`, location.href);
  // Credentials for a proxy may be in the address bar.
  url.username = url.password = "";
  return [
    "curl -sS",
    ...(server.needs_key ? ['-H "Authorization: Bearer $OCRSERVE_API_KEY"'] : []),
    `-F ${shellWord(`file=@${curlPath(file.name)}`)}`,
    ...Object.entries(plain).map((field) => `--form-string ${shellWord(field.join("="))}`),
    ...(password ? ['--form-string "password=$OCRSERVE_PASSWORD"'] : []),
    shellWord(url.href),
  ].join(" ");
}

/** To curl a comma or a semicolon ends the name unless it is quoted, and a dash is standard input. */
function curlPath(name) {
  if (name === "-") return "./-";
  return /^[\w.-]+$/.test(name) ? name : `"${name.replace(/["\\]/g, "\\$&")}"`;
}

export function tritonCall({ file, options: { task, model, fields }, pages, pageCount }, server) {
  const { password, ...plain } = fields;
  const onePage = pageCount > 1 && (task === "det" || task === "rec");
  if (onePage) plain.pages = String(pages[0].content.page);
  const parameters = [
    ...Object.entries(plain).map((field) => field.map(pythonString).join(": ")),
    ...(password ? ['"password": os.environ["OCRSERVE_PASSWORD"]'] : []),
  ];
  const [, name, version] = model.match(/^(.*?)(?::(\d+))?$/s);
  const inference = [
    pythonString(name),
    "[image]",
    ...(version ? [`model_version="${version}"`] : []),
    ...(parameters.length ? [`parameters={${parameters.join(", ")}}`] : []),
    // This header is the one that both front ends take.
    ...(server.needs_key ? ['headers={"triton-access-token": os.environ["OCRSERVE_API_KEY"]}'] : []),
  ];
  const address = pythonString(`${location.hostname}:${server.ports.http}`);
  return [
    ...(password || server.needs_key ? ["import os"] : []),
    "from pathlib import Path",
    "",
    "import numpy as np",
    "import tritonclient.http as triton",
    "",
    'image = triton.InferInput("image", [1], "BYTES")',
    `image.set_data_from_numpy(np.array([Path(${pythonString(file.name)}).read_bytes()], object))`,
    `with triton.InferenceServerClient(${address}${server.tls ? ", ssl=True" : ""}, network_timeout=3600) as client:`,
    ...(onePage ? [`    # Over KServe, ${task} reads one page a call.`] : []),
    `    result = client.infer(${inference.join(", ")})`,
    `print(${PRINTED[task]})`,
  ].join("\n");
}
