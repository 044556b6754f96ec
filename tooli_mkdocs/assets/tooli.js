// "Copy as Markdown". One listener on the document also serves pages that instant navigation swaps in.
(() => {
  const LABEL = "Copy as Markdown";

  async function fetchTwin(url) {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`${url}: ${response.status}`);
    return response.text();
  }

  async function copy(text) {
    if (navigator.clipboard && window.ClipboardItem) {
      // Safari allows the write only during the click, so it gets the text as a promise.
      const blob = text.then((value) => new Blob([value], { type: "text/plain" }));
      return navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
    }
    // A site served over plain HTTP has no clipboard API.
    const area = document.createElement("textarea");
    area.className = "tooli-pointer";
    area.value = await text;
    document.body.append(area);
    area.select();
    const copied = document.execCommand("copy");
    area.remove();
    if (!copied) throw new Error("The browser refused to copy.");
  }

  document.addEventListener("click", async (event) => {
    const button = event.target.closest?.(".tooli-copy");
    if (!button) return;
    try {
      await copy(fetchTwin(button.parentElement.querySelector(".tooli-view").href));
      button.textContent = "Copied";
    } catch (error) {
      console.warn(error);
      button.textContent = "Could not copy";
    }
    setTimeout(() => (button.textContent = LABEL), 2000);
  });
})();
