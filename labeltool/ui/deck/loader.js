// Streamlit takes a component's script as one string, so this one only loads the real modules.

export default function (host) {
  import(`${location.origin}/deck/mount.js`).then(({ mount }) => mount(host));
}
