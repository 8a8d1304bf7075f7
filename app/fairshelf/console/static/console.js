// While a job runs, the part of the page that shows it is fetched again. Everything else works with no script.
async function followJobs() {
  if (!document.querySelector("[data-busy]")) return;
  await new Promise((resolve) => setTimeout(resolve, 1000));
  try {
    const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
    const fresh = page.getElementById("live");
    if (fresh) document.getElementById("live").replaceWith(fresh);
  } finally {
    followJobs();
  }
}
followJobs();

// A cover that fails to load gives way to the initial behind it.
document.addEventListener("error", (event) => event.target.closest?.(".cover") && event.target.remove(), true);
for (const image of document.querySelectorAll(".cover img")) {
  if (image.complete && !image.naturalWidth) image.remove();
}
