for (const picker of document.querySelectorAll(".picker")) {
  const option = picker.querySelector("pre");
  picker.addEventListener("input", ({ target }) => {
    if (target.type === "text") target.previousElementSibling.checked = true;
    // A name from a site must stay text in a shell.
    const fields = [...picker.querySelectorAll(":checked")].map(
      (box) => `${box.nextElementSibling.value.trim().replace(/[^\p{L}\p{M}\p{N}_]+/gu, "_") || box.value}=${box.value}`,
    );
    option.textContent = fields.length ? `--fields ${fields.join(",")}` : "Nothing is ticked.";
  });
  picker.querySelector("button").addEventListener("click", () => {
    getSelection().selectAllChildren(option);
    navigator.clipboard?.writeText(option.textContent);
  });
}
